#include "tools/status_client/client.hpp"

#include "framework/host/local_socket.hpp"
#include "framework/status/server.hpp"
#include "framework/status/words.hpp"
#include "tools/status_client/absences.hpp"

#include <poll.h>
#include <sys/utsname.h>

#include <fstream>
#include <set>
#include <sstream>

namespace weft::status {
namespace {

namespace local_socket = host::local_socket;

struct PackedReply {
  std::int32_t rank, pid;
  std::uint64_t has_snapshot;
  Text host;
  Snapshot snapshot;
};

std::optional<Snapshot> await_snapshot(const Descriptor &socket, std::int64_t deadline_ns) {
  pollfd readable{.fd = socket.get(), .events = POLLIN};
  const auto left_ms =
      static_cast<int>(std::max<std::int64_t>(deadline_ns - weft_now(), 0) / 1'000'000);
  Snapshot snapshot{};
  std::vector<Descriptor> fds;
  if (!socket || poll(&readable, 1, left_ms) <= 0 ||
      local_socket::receive(socket, std::as_writable_bytes(std::span(&snapshot, 1)), fds) !=
          local_socket::Outcome::done)
    return std::nullopt;
  return snapshot;
}

} // namespace

std::map<std::string, JobAddresses> find_jobs() {
  // A name ends its line, and appears again for each connection.
  const std::string marker = " @" + address_prefix();
  std::set<std::string> names;
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);)
    if (const std::size_t at = line.find(marker); at != std::string::npos)
      names.insert(line.substr(at + marker.size()));

  std::map<std::string, JobAddresses> jobs;
  for (const std::string &name : names) {
    RankAddress contact{.address = '\0' + address_prefix() + name};
    std::istringstream fields(name);
    std::string key;
    char slash = 0;
    if (!(std::getline(fields, key, '/') >> contact.rank >> slash >> contact.pid)) continue;
    if (contact.rank == launcher_rank)
      jobs[key].launcher = contact;
    else
      jobs[key].ranks.push_back(contact);
  }
  for (auto &[key, job] : jobs) std::ranges::sort(job.ranks, {}, &RankAddress::rank);
  return jobs;
}

std::vector<Reply> ask(std::span<const RankAddress> contacts, std::chrono::nanoseconds timeout) {
  constexpr std::size_t at_once = 256;
  utsname system{};
  uname(&system);
  std::vector<Reply> replies;
  while (!contacts.empty()) {
    const auto batch = contacts.first(std::min(contacts.size(), at_once));
    contacts = contacts.subspan(batch.size());
    std::vector<Descriptor> sockets;
    for (const RankAddress &contact : batch)
      sockets.push_back(local_socket::connect(contact.address));
    const std::int64_t deadline_ns = weft_now() + timeout.count();
    for (std::size_t index = 0; index < batch.size(); ++index)
      replies.push_back(
          {batch[index], await_snapshot(sockets[index], deadline_ns), system.nodename});
  }
  return replies;
}

std::vector<Reply> ask_launcher(const RankAddress &launcher) {
  const Descriptor socket = local_socket::connect(launcher.address);
  // Another survey may have to end first.
  const std::chrono::milliseconds timeout = 2 * longest_survey + std::chrono::seconds(1);
  pollfd readable{.fd = socket.get(), .events = POLLIN};
  std::array<std::byte, 1> note{};
  std::vector<Descriptor> files;
  if (!socket || poll(&readable, 1, static_cast<int>(timeout.count())) <= 0 ||
      local_socket::receive(socket, note, files) != local_socket::Outcome::done || files.empty())
    return {};
  std::ostringstream bytes;
  bytes << std::ifstream(fmt::format("/proc/self/fd/{}", files.front().get())).rdbuf();
  return unpack(bytes.view());
}

std::string pack(const Reply &reply) {
  const PackedReply packed{reply.contact.rank, reply.contact.pid, reply.snapshot.has_value(),
                           reply.host.c_str(), reply.snapshot.value_or(Snapshot{})};
  return {reinterpret_cast<const char *>(&packed), sizeof packed};
}

std::vector<Reply> unpack(std::string_view bytes) {
  std::vector<Reply> replies;
  for (PackedReply packed{}; bytes.size() >= sizeof packed; bytes.remove_prefix(sizeof packed)) {
    bytes.copy(reinterpret_cast<char *>(&packed), sizeof packed);
    replies.push_back({{packed.rank, packed.pid},
                       packed.has_snapshot != 0 ? std::optional(packed.snapshot) : std::nullopt,
                       std::string(packed.host.view())});
  }
  return replies;
}

std::string in_words(const std::vector<Reply> &replies) {
  std::string text;
  for (const Reply &reply : replies)
    text += reply.snapshot ? in_words(*reply.snapshot)
                           : fmt::format("rank {} (pid {}) does not answer: it is stopped, or in a "
                                         "long copy or reduction\n",
                                         reply.contact.rank, reply.contact.pid);

  std::vector<Snapshot> answers;
  for (const Reply &reply : replies)
    if (reply.snapshot) answers.push_back(*reply.snapshot);
  for (const std::string &absence : absences(answers)) text += absence + '\n';
  return text;
}

} // namespace weft::status
