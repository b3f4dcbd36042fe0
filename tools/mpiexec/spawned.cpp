#include "tools/mpiexec/spawned.hpp"

#include "framework/job/contact/call.hpp"
#include "launch/argv.hpp"
#include "launch/output_drain.hpp"
#include "launch/process_mapping.hpp"
#include "launch/spawn.hpp"
#include "tools/mpiexec/rank_process.hpp"
#include "tools/mpiexec/text.hpp"

#include <weft/boot.h>

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>

#include <array>
#include <cstdlib>

namespace weft::mpiexec {
namespace {

namespace spawn = launch::spawn;

constexpr int handed_down = 3; // Where the family's descriptor goes.

Words inherited_flags(const Options &options, std::optional<std::chrono::seconds> time_left) {
  Words flags;
  if (!options.output.label.empty()) flags.push_back("--prepend-pattern=" + options.output.label);
  if (options.output.merges_errors) flags.emplace_back("--merge-stderr-to-stdout");
  if (!options.remote_shell.empty()) flags.push_back("--rsh=" + options.remote_shell);
  if (options.verbose) flags.emplace_back("--verbose");
  if (options.abi == "none") flags.emplace_back("--abi=none"); // Others come with LD_PRELOAD.
  if (time_left) flags.push_back(fmt::format("--timeout={}", time_left->count()));
  return flags;
}

// A section for each run of ranks on one host.
Words sections(int size, const std::string &host_of_each_rank, const Words &command) {
  const Words hosts =
      host_of_each_rank.empty() ? Words(size, this_hostname()) : split(host_of_each_rank, ",");
  Words words;
  for (auto first = hosts.begin(), end = first; first != hosts.end(); first = end) {
    end = std::find_if(first, hosts.end(), [first](const auto &host) { return host != *first; });
    if (!words.empty()) words.emplace_back(":");
    append(words, {"-n", std::to_string(end - first), "--host", *first});
    append(words, command);
  }
  return words;
}

[[noreturn]] void run_own_program(const Words &arguments) {
  const char *variable = std::getenv("PMI_FD") != nullptr ? "PMI_RANK" : "PMIX_RANK";
  int rank = pmi::parse_integer(environment_value(variable)).value_or(-1);
  const std::string hex = join({arguments.begin() + 1, arguments.end()}, "");
  for (spawn::Program &program : spawn::programs_in(pmi::from_hex(hex).value_or(""))) {
    if (rank < 0 || (rank -= program.ranks) >= 0) continue;
    checked(chdir(program.directory.c_str()), "enter " + program.directory);
    setenv("PWD", program.directory.c_str(), 1);
    // A launch engine may have kept the parent job's host map. With an empty one, the ranks find
    // out their hosts themselves.
    setenv(pmi::mapping_variable, "", 1);
    for (std::string &assignment : program.variables) putenv(assignment.data());
    checked(execv(program.executable.c_str(), launch::pointers_to(program.arguments).data()),
            "run " + program.arguments.front());
  }
  throw misused_internal_flag(spawn::become_child_flag);
}

// Whether the PMI server is Weft's mpiexec, which is the only one that prints the line of an abort.
bool server_is_weft(int socket) {
  std::array<char, 1024> answer{};
  dprintf(socket, "cmd=init pmi_version=1 pmi_subversion=1\n");
  return read(socket, answer.data(), answer.size() - 1) > 0 &&
         std::string_view(answer.data()).find("weft_launcher") != std::string_view::npos;
}

} // namespace

pid_t start_spawned_job(const Launch &launch, const Options &options, int family,
                        std::optional<std::chrono::seconds> time_left) {
  Words words{own_program(), std::string(spawn::supervise_flag), std::to_string(handed_down),
              launch.size, launch.hosts};
  append(words, inherited_flags(options, time_left));
  words.emplace_back("--");
  append(words, launch.command);
  Variables variables = options.variables;
  variables[WEFT_PARENT_VARIABLE] = launch.parent;
  Words environment = environment_with(variables);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, family, handed_down);
  pid_t pid = 0;
  errno = posix_spawn(&pid, words[0].c_str(), &actions, nullptr, launch::pointers_to(words).data(),
                      launch::pointers_to(environment).data());
  const int result = errno == 0 ? pid : -1;
  posix_spawn_file_actions_destroy(&actions);
  return checked(result, "start " + words[0]);
}

bool Origin::is_awaited() const { return contact::is_open_here(parent_port); }

bool Origin::fail_spawn(const std::string &why) const {
  return is_spawned() && contact::leave_message(parent_port, why);
}

Origin take_origin(Words &arguments) {
  if (arguments.empty() || arguments[0] != spawn::supervise_flag) return {};
  const auto command = std::find(arguments.begin(), arguments.end(), "--");
  Origin origin{.parent_port = environment_value(WEFT_PARENT_VARIABLE)};
  if (command == arguments.end() || command - arguments.begin() < 4 || !origin.is_spawned())
    throw misused_internal_flag(spawn::supervise_flag);

  origin.family = pmi::parse_integer(arguments[1]).value_or(-1);
  if (origin.family >= 0)
    fcntl(origin.family, F_SETFD, FD_CLOEXEC);
  else if (checked(fork(), "create a process") != 0)
    _exit(0);
  unblock_all_signals();

  // A spawned job is not bound, since its parent has divided the cores among its own ranks.
  Words ordinary{"--bind-to=none"};
  ordinary.insert(ordinary.end(), arguments.begin() + 4, command);
  append(ordinary, sections(parse_count(arguments[2]), arguments[3], {command, arguments.end()}));
  arguments = std::move(ordinary);
  return origin;
}

void become_child(const Words &arguments) {
  try {
    run_own_program(arguments);
  } catch (const Error &error) {
    const std::string line =
        fmt::format("weft: a spawned rank on {}: {}", this_hostname(), error.what());
    const std::optional<int> socket = pmi::parse_integer(environment_value("PMI_FD"));
    if (!socket || !server_is_weft(*socket)) {
      fmt::print(stderr, "{}\n", line);
      pmi::let_launcher_read_output();
    }
    if (socket)
      dprintf(*socket, "cmd=abort exitcode=%d text=%s\n", status_not_runnable,
              pmi::to_hex(line).c_str());
    _exit(status_not_runnable);
  }
}

} // namespace weft::mpiexec
