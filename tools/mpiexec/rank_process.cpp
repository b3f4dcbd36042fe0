#include "tools/mpiexec/rank_process.hpp"

#include "launch/argv.hpp"
#include "tools/mpiexec/abi.hpp"
#include "tools/mpiexec/failure.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

// Sanitizers replace vfork with fork, whose handlers would close the child's descriptors.
extern "C" [[gnu::returns_twice]] pid_t __vfork();

namespace weft::mpiexec {
namespace {

namespace fs = std::filesystem;

// As a shell reports them.
constexpr int status_not_found = 127;

Variables rank_variables(const Options &options, const Placement &placement, int rank) {
  const Placement::Rank &place = placement.ranks()[rank];
  Variables variables = options.programs[place.program].variables;
  variables.insert(options.variables.begin(), options.variables.end());
  offer_libraries(options.abi, variables);
  const auto set = [&](std::initializer_list<const char *> names, int value) {
    for (const char *name : names) variables[name] = std::to_string(value);
  };
  set({"PMI_RANK", "OMPI_COMM_WORLD_RANK"}, rank);
  set({"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "OMPI_UNIVERSE_SIZE"}, placement.size());
  set({"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK"},
      place.local_rank);
  set({"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}, placement.host_of(rank).ranks);
  set({"WEFT_APP_NUMBER"}, place.program); // To a launch engine, all sections are one program.
  return variables;
}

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

std::string binding_report(int rank, const Cpus &cpus) {
  return fmt::format("weft: {} is {}", name_of_rank(rank), describe_binding(cpus));
}

Words environment_with(const Variables &variables) {
  Words assignments;
  for (const auto &[name, value] : variables)
    assignments.push_back(fmt::format("{}={}", name, value));
  for (char **entry = environ; *entry != nullptr; ++entry)
    if (!variables.contains({*entry, std::strcspn(*entry, "=")})) assignments.emplace_back(*entry);
  return assignments;
}

RankProcess::RankProcess(const Options &options, const Placement &placement, int rank,
                         const Cpus &cpus)
    : rank_(rank), variables_(rank_variables(options, placement, rank)) {
  const Program &program = options.programs[placement.ranks()[rank].program];
  command_ = program.command;
  directory_ = program.directory;
  executable_ = find_program(
      command_[0], variables_.contains("PATH") ? variables_["PATH"] : environment_value("PATH"),
      directory_);
  if (!directory_.empty()) variables_["PWD"] = fs::absolute(directory_).lexically_normal();
  for (const int cpu : cpus) {
    cpu_mask_.resize(cpus.back() / CPU_SETSIZE + 1);
    CPU_SET(cpu % CPU_SETSIZE, &cpu_mask_[cpu / CPU_SETSIZE]);
  }
  if (rank != 0)
    streams_[STDIN_FILENO] =
        Descriptor(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  if (!options.output_directory.empty())
    output_folder_ = fmt::format("{}/1/rank.{:0{}}", options.output_directory, rank,
                                 std::to_string(placement.size()).size());
}

void RankProcess::send_output_to(Output &output) {
  if (output_folder_.empty()) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      streams_.at(stream) = output.add_stream(rank_, stream);
    return;
  }
  std::error_code error;
  fs::create_directories(output_folder_, error);
  if (error) throw Error(fmt::format("cannot create {}: {}", output_folder_, error.message()));
  // A rank that wrote to the files itself would not notice a full disk.
  streams_[STDOUT_FILENO] = output.add_stream_to_file(output_folder_ + "/stdout");
  streams_[STDERR_FILENO] = output.add_stream_to_file(output_folder_ + "/stderr");
}

void RankProcess::add_variables(const Variables &variables) {
  for (const auto &[name, value] : variables) variables_[name] = value;
}

void RankProcess::give_pmi_socket(Descriptor socket) {
  variables_["PMI_FD"] = std::to_string(socket.get());
  pmi_socket_ = std::move(socket);
}

void RankProcess::pack() {
  assignments_ = environment_with(variables_);
  argument_pointers_ = launch::pointers_to(command_);
  environment_pointers_ = launch::pointers_to(assignments_);
}

void RankProcess::execute() {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream)
    if (streams_.at(stream)) dup2(streams_.at(stream).get(), stream);
  if (pmi_socket_) fcntl(pmi_socket_.get(), F_SETFD, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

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
