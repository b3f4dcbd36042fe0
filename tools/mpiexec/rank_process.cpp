#include "tools/mpiexec/rank_process.hpp"

#include "launch/argv.hpp"
#include "tools/mpiexec/failure.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

// Sanitizers replace vfork with fork, whose handlers would close the child's descriptors.
extern "C" [[gnu::returns_twice]] pid_t __vfork();

namespace weft::mpiexec {
namespace {

namespace fs = std::filesystem;

// As a shell reports it.
constexpr int status_not_found = 127;

// A bare name is sought in PATH. Then, like any relative path, it is sought from the rank's
// directory and from mpiexec's.
std::string find_program(const std::string &name, const std::string &search_path,
                         const fs::path &directory) {
  if (name.find('/') == std::string::npos)
    if (const Words found = find_executables(name, search_path); !found.empty())
      return fs::absolute(found.front());
  for (const fs::path &path : {directory / name, fs::path(name)})
    if (!name.empty() && access(path.c_str(), F_OK) == 0) return fs::absolute(path);
  throw Error(fmt::format("cannot run {}: there is no such program", name), status_not_found);
}

} // namespace

int descriptors_per_rank(const Options &options) {
  const auto files = std::ranges::count_if(options.output.files,
                                           [](const std::string &file) { return !file.empty(); });
  // Its PMI socket and two pipes, and then any files and any pipe for input.
  return 3 + static_cast<int>(files) + (options.input_rank == Options::every_rank ? 1 : 0);
}

std::string binding_report(int rank, const Cpus &cpus) {
  return fmt::format("weft: {} is {}", name_of_rank(rank), describe_binding(cpus));
}

RankProcess::RankProcess(const Options &options, const Placement &placement, int rank,
                         const Cpus &cpus)
    : rank_(rank), merges_errors_(options.output.merges_errors),
      lets_parent_trace_(options.takes_stack_traces),
      variables_(rank_variables(options, placement, rank)) {
  const Program &program = options.programs[placement.ranks()[rank].program];
  command_ = program.command;
  directory_ = program.directory;
  inherited_names_ = inherited_names(options, program);
  const std::string path = value_for_rank("PATH", variables_);
  executable_ = find_program(command_[0], program.search_path + ':' + path, directory_);
  if (options.indexes_program_name) command_[0] += fmt::format("-{}", rank);
  if (!directory_.empty()) variables_["PWD"] = fs::absolute(directory_).lexically_normal();
  for (const int cpu : cpus) {
    cpu_mask_.resize(cpus.back() / CPU_SETSIZE + 1);
    CPU_SET(cpu % CPU_SETSIZE, &cpu_mask_[cpu / CPU_SETSIZE]);
  }
  if (rank != options.input_rank) streams_[STDIN_FILENO] = empty_input();
}

void RankProcess::send_output_to(Output &output) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    streams_.at(stream) = output.add_stream(rank_, stream);
}

void RankProcess::add_variables(const Variables &variables) {
  for (const auto &[name, value] : variables) variables_[name] = value;
}

void RankProcess::give_pmi_socket(Descriptor socket) {
  variables_["PMI_FD"] = std::to_string(socket.get());
  pmi_socket_ = std::move(socket);
}

void RankProcess::pack() {
  assignments_ = environment_with(variables_, inherited_names_);
  argument_pointers_ = launch::pointers_to(command_);
  environment_pointers_ = launch::pointers_to(assignments_);
}

void RankProcess::execute() {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream)
    if (streams_.at(stream)) dup2(streams_.at(stream).get(), stream);
  if (merges_errors_) dup2(STDOUT_FILENO, STDERR_FILENO);
  if (lets_parent_trace_) prctl(PR_SET_PTRACER, getppid());
  if (pmi_socket_) fcntl(pmi_socket_.get(), F_SETFD, 0);
  unblock_all_signals();

  if (!cpu_mask_.empty() &&
      sched_setaffinity(0, cpu_mask_.size() * sizeof(cpu_set_t), cpu_mask_.data()) != 0) {
    failed_step_ = Step::bind;
  } else if (!directory_.empty() && chdir(directory_.c_str()) != 0) {
    failed_step_ = Step::enter_directory;
  } else {
    execve(executable_.c_str(), argument_pointers_.data(), environment_pointers_.data());
    failed_step_ = Step::run;
  }
  error_number_ = errno;
}

void RankProcess::throw_failure() const {
  const char *cause = std::strerror(error_number_);
  if (failed_step_ == Step::bind)
    throw Error(fmt::format("cannot bind to CPUs: {}; --bind-to none avoids it", cause));
  if (failed_step_ == Step::enter_directory)
    throw Error(fmt::format("cannot enter {}: {}", directory_, cause));
  if (error_number_ == ENOENT) cause = "its interpreter or loader does not exist";
  throw Error(fmt::format("cannot run {}: {}", command_[0], cause), status_not_runnable);
}

pid_t RankProcess::spawn(const rlimit &open_files) {
  pack();
  const pid_t parent = getpid();
  // The child shares this memory until it runs the program, and so can leave word of a failure.
  const pid_t pid = __vfork();
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_NOFILE, &open_files);
    if (getppid() == parent) execute();
    _exit(status_not_runnable);
  }
  checked(pid, "create a process");
  streams_ = {};
  if (failed_step_ == Step::none) return pid;
  waitpid(pid, nullptr, 0);
  throw_failure();
}

} // namespace weft::mpiexec
