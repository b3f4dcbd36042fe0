#include "services.hpp"

#include <cstdlib>
#include <stdexcept>

namespace weft::pmi {
namespace {

constexpr const char *parent_key = "weft-parent";

// Spawning is declined under Slurm, which would wait for the resources that this very job holds.
bool is_slurm(const Client &client) {
  return client.weft_launcher() == 0 && std::getenv("PMI_JOBID") != nullptr;
}

// Weft's mpiexec has no name service: its jobs are on one host, where Weft keeps names itself.
bool has_name_service(const Client &client) { return client.weft_launcher() == 0; }

std::string request_to_weft(const weft_launch &launch) {
  std::string words;
  for (char *const *word = launch.command; *word != nullptr; ++word) (words += *word) += '\0';
  return "cmd=spawn size=" + std::to_string(launch.size) + " hosts=" + launch.hosts +
         " parent=" + launch.parent + " command=" + to_hex(words);
}

// "a,a,b" as "a:2,b:1", since Hydra takes a host that is listed twice for two.
std::string with_counts(std::string_view hosts) {
  std::string runs;
  while (!hosts.empty()) {
    const auto first = [&hosts] { return hosts.substr(0, hosts.find(',')); };
    const std::string_view host = first();
    int count = 0;
    for (; first() == host; ++count) hosts.remove_prefix(std::min(host.size() + 1, hosts.size()));
    runs += (runs.empty() ? "" : ",") + std::string(host) + ':' + std::to_string(count);
  }
  return runs;
}

// The one request of PMI-1 that has a line for each field.
std::string standard_request(const weft_launch &launch) {
  constexpr std::size_t longest_request = 60'000; // Hydra reads it into 64 KiB.
  std::string lines;
  const auto add = [&lines](const std::string &name, const std::string &value) {
    lines += name + '=' + value + '\n';
  };
  add("mcmd", "spawn");
  add("nprocs", std::to_string(launch.size));
  add("execname", launch.command[0]);
  add("totspawns", "1");
  add("spawnssofar", "1");
  int count = 0;
  while (launch.command[count + 1] != nullptr) ++count;
  add("argcnt", std::to_string(count));
  for (int index = 1; index <= count; ++index)
    add("arg" + std::to_string(index), launch.command[index]);
  add("preput_num", "1");
  add("preput_key_0", parent_key);
  add("preput_val_0", launch.parent);
  add("info_num", *launch.hosts != '\0' ? "1" : "0");
  if (*launch.hosts != '\0') {
    add("info_key_0", "hosts");
    add("info_val_0", with_counts(launch.hosts));
  }
  if (lines.size() > longest_request)
    throw std::runtime_error("the arguments are too long for the launcher");
  return lines + "endcmd";
}

} // namespace

bool spawn(Client &client, const weft_launch &launch) {
  if (is_slurm(client)) return false;
  const WireMessage answer = client.request(client.weft_launcher() != 0 ? request_to_weft(launch)
                                                                        : standard_request(launch),
                                            "spawn_result");
  if (answer.succeeded()) return true;
  const std::string reason = from_hex(answer.field("text")).value_or("");
  throw std::runtime_error(!reason.empty() ? reason : "the launcher refuses: " + answer.line());
}

std::optional<std::string> parent_of_job(Client &client) {
  if (client.weft_launcher() != 0 || std::getenv("PMI_SPAWNED") == nullptr) return std::nullopt;
  return client.get_text(parent_key);
}

bool publish(Client &client, std::string_view service, std::string_view value) {
  if (!has_name_service(client)) return false;
  if (look_up(client, service)) throw std::runtime_error("the launcher has that name already");
  const WireMessage answer = client.request(
      "cmd=publish_name service=" + to_hex(service) + " port=" + to_hex(value), "publish_result");
  if (!answer.succeeded()) throw std::runtime_error("the launcher refuses: " + answer.line());
  return true;
}

void unpublish(Client &client, std::string_view service) {
  client.request("cmd=unpublish_name service=" + to_hex(service), "unpublish_result");
}

std::optional<std::string> look_up(Client &client, std::string_view service) {
  if (!has_name_service(client)) return std::nullopt;
  const WireMessage answer =
      client.request("cmd=lookup_name service=" + to_hex(service), "lookup_result");
  if (!answer.succeeded() || answer.field("port").empty()) return std::nullopt;
  return from_hex(answer.field("port"));
}

} // namespace weft::pmi
