#include "tools/mpiexec/rank_process.hpp"

#include "launch/argv.hpp"
#include "tools/mpiexec/abi.hpp"
#include "tools/mpiexec/failure.hpp"
#include "tools/mpiexec/text.hpp"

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

// The variables that ranks keep even with -genvnone: what a login would set, and what Weft, its
// launch engines and their libraries need.
constexpr std::string_view essential_names =
    "HOME USER LOGNAME SHELL PATH LD_LIBRARY_PATH PWD TMPDIR WEFT_* OMPI_* MPIEXEC_* PMI* PRTE_* "
    "HYDRA_* SLURM* FI_*";

Words inherited_names(const Options &options, const Program &program) {
  Words names = program.inherited_names.value_or(options.inherited_names);
  append(names, options.exported_names);
  append(names, split(essential_names, " "));
  return names;
}

// The rank's share of the GPUs that the job may use. Without a list, nobody here knows how many the
// host has, and CUDA passes over numbers that are too high.
std::string gpus_of(int local_rank, int gpus_per_rank, const Words &visible) {
  constexpr std::size_t most_gpus = 1024;
  const std::size_t first = static_cast<std::size_t>(local_rank) * gpus_per_rank;
  const std::size_t end = first + gpus_per_rank;
  if (end > (visible.empty() ? most_gpus : visible.size()))
    throw Error(fmt::format("-gpus-per-proc: it would need {} GPUs in CUDA_VISIBLE_DEVICES", end));
  Words own;
  for (std::size_t gpu = first; gpu < end; ++gpu)
    own.push_back(visible.empty() ? std::to_string(gpu) : visible[gpu]);
  return join(own);
}

Variables rank_variables(const Options &options, const Placement &placement, int rank) {
  const Placement::Rank &place = placement.ranks()[rank];
  Variables variables = options.programs[place.program].variables;
  variables.insert(options.variables.begin(), options.variables.end());
  offer_libraries(options.abi, variables);
  if (const char *name = "CUDA_VISIBLE_DEVICES"; options.gpus_per_rank >= 0) {
    const std::string visible =
        variables.contains(name) ? variables[name] : environment_value(name);
    variables[name] = gpus_of(place.local_rank, options.gpus_per_rank, params::split(visible));
  }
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

int descriptors_per_rank(const Options &options) {
  const auto &files = options.output.files;
  const auto without_file = static_cast<int>(std::ranges::count(files, ""));
  // Its PMI socket and two pipes, and then any files and any pipe for input.
  return 3 + static_cast<int>(files.size()) - without_file +
         (options.input_rank == Options::every_rank ? 1 : 0);
}

std::string binding_report(int rank, const Cpus &cpus) {
  return fmt::format("weft: {} is {}", name_of_rank(rank), describe_binding(cpus));
}

Words environment_with(const Variables &variables, const Words &inherited_names) {
  Words assignments;
  for (const auto &[name, value] : variables)
    assignments.push_back(fmt::format("{}={}", name, value));
  for (char **entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!variables.contains(name) && matches_any(name, inherited_names))
      assignments.emplace_back(*entry);
  }
  return assignments;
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
  const std::string path =
      variables_.contains("PATH") ? variables_["PATH"] : environment_value("PATH");
  executable_ = find_program(command_[0], program.search_path + ':' + path, directory_);
  if (options.indexes_program_name) command_[0] += fmt::format("-{}", rank);
  if (!directory_.empty()) variables_["PWD"] = fs::absolute(directory_).lexically_normal();
  for (const int cpu : cpus) {
    cpu_mask_.resize(cpus.back() / CPU_SETSIZE + 1);
    CPU_SET(cpu % CPU_SETSIZE, &cpu_mask_[cpu / CPU_SETSIZE]);
  }
  if (rank != options.input_rank)
    streams_[STDIN_FILENO] =
        Descriptor(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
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
