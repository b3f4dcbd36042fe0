#include "launch/spawn.hpp"

#include "framework/base/params/installation.hpp"
#include "framework/base/params/params.hpp"
#include "framework/base/report/report.hpp"
#include "framework/job/exchange.hpp"
#include "launch/argv.hpp"
#include "launch/pmi_wire.hpp"
#include "launch/rank_report.hpp"
#include "launch/supervisor.hpp"

#include <weft/peers.h>

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace weft::launch::spawn {
namespace {

constexpr std::size_t longest_word = 900;           // Hydra's lines have 1024 bytes.
constexpr std::size_t longest_encoding = 256 << 10; // In hex, a quarter of Linux's usual limit.

// Whether to ask the launcher to start the new job. A job that tolerates failures does not ask a
// launch engine: the ranks that it spawns have no supervisors, so it would end all jobs if one
// died.
bool launcher_spawns() {
  return job::exchange::launcher().spawn != nullptr &&
         (job::exchange::job().supervised || !tolerates_failures());
}

bool names_hosts(const std::vector<Program> &programs) {
  return std::ranges::any_of(programs, [](const Program &each) { return !each.hosts.empty(); });
}

// The variables that the new ranks need from this one. A launcher would not pass them on if a
// wrapper or the program itself has set them.
job::Fields inherited_variables() {
  job::Fields variables;
  for (const params::Variable &variable : params::carry(params::settings()))
    variables.push_back(variable.name + '=' + variable.value);
  for (const char *name : {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"})
    if (const char *value = std::getenv(name))
      variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

job::Fields rank_command(const std::vector<Program> &programs) {
  const std::string inherited = job::pack(inherited_variables());
  std::string encoded;
  for (const Program &program : programs)
    encoded += job::pack(
        {job::pack({std::to_string(program.ranks), program.executable, program.directory,
                    job::pack(program.arguments), inherited + job::pack(program.variables)})});
  if (encoded.size() > longest_encoding)
    throw std::runtime_error(
        fmt::format("the arguments take more than {} KiB", longest_encoding >> 10U));

  job::Fields words{installation::prefix() + "/bin/mpiexec", std::string(become_child_flag)};
  const std::string hex = pmi::to_hex(encoded);
  for (std::size_t offset = 0; offset < hex.size(); offset += longest_word)
    words.push_back(hex.substr(offset, longest_word));
  return words;
}

std::string host_of_each_rank(const std::vector<Program> &programs) {
  if (!names_hosts(programs)) return "";
  job::Fields hosts;
  for (const Program &program : programs)
    for (int rank = 0; rank < program.ranks; ++rank)
      hosts.push_back(program.hosts.empty() ? weft_peer_hostname(weft_self())
                                            : program.hosts[rank % program.hosts.size()]);
  return params::join(hosts);
}

// This process's environment, without the variables of its own launcher.
job::Fields environment_for(const weft_launch &launch) {
  job::Fields variables{fmt::format(WEFT_PARENT_VARIABLE "={}", launch.parent)};
  for (char **entry = environ; *entry != nullptr; ++entry)
    if (const std::string_view text = *entry; !text.starts_with("PMI_") &&
                                              !text.starts_with("PMIX_") &&
                                              !text.starts_with(WEFT_PARENT_VARIABLE "="))
      variables.emplace_back(text);
  return variables;
}

void start_own_launcher(const weft_launch &launch, const job::Fields &command) {
  job::Fields words{command[0],   std::string(supervise_flag),
                    "-1",         std::to_string(launch.size),
                    launch.hosts, "--"};
  words.insert(words.end(), command.begin(), command.end());
  job::Fields variables = environment_for(launch);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, words[0].c_str(), &actions, nullptr,
                                pointers_to(words).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if ((errno = error) != 0)
    throw std::runtime_error(fmt::format("cannot run {}: {}", words[0], report::system_error()));
  int status = 0; // It stays 0 if the program reaps its children itself.
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  if (status != 0) throw std::runtime_error(words[0] + " has failed");
}

} // namespace

bool may_be_remote(const std::vector<Program> &programs) {
  return names_hosts(programs) || (launcher_spawns() && !job::exchange::job().supervised);
}

void start(const std::vector<Program> &programs, const std::string &parent_port) {
  job::Fields command = rank_command(programs);
  const std::vector<char *> words = pointers_to(command);
  const std::string hosts = host_of_each_rank(programs);
  weft_launch launch{.struct_size = sizeof launch,
                     .command = words.data(),
                     .hosts = hosts.c_str(),
                     .parent = parent_port.c_str()};
  for (const Program &program : programs) launch.size += program.ranks;

  rank_report::note_spawn();
  const weft_boot &boot = job::exchange::launcher();
  const weft_result result = launcher_spawns() ? boot.spawn(&launch) : WEFT_DECLINED;
  if (result == WEFT_FAILED) throw std::runtime_error(weft_last_error());
  if (result == WEFT_DECLINED) start_own_launcher(launch, command);
}

std::vector<Program> programs_in(std::string_view encoded) {
  std::vector<Program> programs;
  for (const std::string &packed : job::unpack(encoded)) {
    const job::Fields fields = job::unpack(packed);
    programs.push_back({std::stoi(fields.at(0)), fields.at(1), fields.at(2),
                        job::unpack(fields.at(3)), job::unpack(fields.at(4))});
  }
  return programs;
}

std::string take_parent_port() {
  const char *variable = std::getenv(WEFT_PARENT_VARIABLE);
  const char *told = job::exchange::job().parent;
  std::string port = told != nullptr ? told : variable != nullptr ? variable : "";
  if (variable != nullptr) unsetenv(WEFT_PARENT_VARIABLE);
  return port;
}

} // namespace weft::launch::spawn
