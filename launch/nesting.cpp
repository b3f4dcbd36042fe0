// A rank leaves two marks, since either can be missed. A variable reaches programs that go into the
// background and lose their parent. A mapping in the rank's memory is seen by programs that get a
// copy of the environment from before MPI_Init, such as Python's os.environ.
#include "launch/nesting.hpp"

#include "launch/processes.hpp"
#include "launch/supervisor.hpp"

#include <weft/boot.h>
#include <weft/progress.hpp>

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace weft::launch {
namespace {

constexpr std::string_view job_size_prefix = "weft-job-size-";
constexpr const char *place_prefix = "mpi-place-";
constexpr const char *mark_variable = "WEFT_PLACE_TAKEN"; // "NAME-OF-PLACE PID".

// PMI_FD is not among them, since its value changes when a lost socket is recovered.
constexpr std::array launcher_variables{"PMI_PORT",
                                        "PMI_RANK",
                                        "PMI_SIZE",
                                        "PMIX_NAMESPACE",
                                        "PMIX_RANK",
                                        "SLURM_STEP_NUM_TASKS",
                                        "OMPI_COMM_WORLD_SIZE",
                                        supervisor_variable};

std::string value_of(const char *variable) {
  const char *value = std::getenv(variable);
  return value != nullptr ? value : "";
}

// Names this rank's place by a hash of the launcher's variables. A launcher that a rank starts
// gives its own ranks other values, and so other places.
std::string name_of_place() {
  std::string values = value_of("SLURM_STEP_ID");
  for (const char *variable : launcher_variables) values += ' ' + value_of(variable);
  return fmt::format("{}{:016x}", place_prefix, std::hash<std::string>()(values));
}

std::string own_mark() { return fmt::format("{} {}", name_of_place(), getpid()); }

// Makes the name appear in /proc/PID/maps for as long as this process lives, by mapping an empty
// file of that name.
void show_in_memory_map(const std::string &name) {
  if (const Descriptor file{memfd_create(name.c_str(), MFD_CLOEXEC)})
    static_cast<void>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.get(), 0));
}

} // namespace

bool has_launcher_variables() {
  return std::ranges::any_of(launcher_variables,
                             [](const char *name) { return std::getenv(name) != nullptr; });
}

void mark_place_as_taken() {
  setenv(mark_variable, own_mark().c_str(), 1);
  show_in_memory_map(name_of_place());
}

bool place_is_taken() {
  const std::string place = name_of_place();
  // A rank that has replaced itself by exec finds its own mark, and keeps its place.
  if (const std::string mark = value_of(mark_variable); mark.starts_with(place))
    return mark != own_mark();
  return std::ranges::any_of(ancestors(), [&place](pid_t ancestor) {
    return process_file(ancestor, "maps").find(place) != std::string::npos;
  });
}

bool has_taken_a_place(pid_t process) {
  return process_file(process, "maps").find(place_prefix) != std::string::npos;
}

void mark_as_supervisor(int job_size) {
  show_in_memory_map(fmt::format("{}{}", job_size_prefix, job_size));
}

int size_of_job_above() {
  if (std::getenv(mark_variable) != nullptr) return 0;
  // Finds the supervisor by its process name first. That is much quicker to read than a memory map,
  // and most processes have no supervisor.
  const std::vector<pid_t> all = ancestors();
  const auto supervisor = std::ranges::find_if(all, [](pid_t ancestor) {
    const std::string name = process_file(ancestor, "comm");
    return name.starts_with("weft-job") || name.starts_with("weft-rank");
  });
  if (supervisor == all.end() || std::any_of(all.begin(), supervisor, has_taken_a_place)) return 0;
  const std::string maps = process_file(*supervisor, "maps");
  const std::size_t at = maps.find(job_size_prefix);
  return at == std::string::npos ? 0 : std::stoi(maps.substr(at + job_size_prefix.size()));
}

void forget_launcher() {
  for (const char *variable : launcher_variables) unsetenv(variable);
  unsetenv("PMI_FD");
  unsetenv(WEFT_PARENT_VARIABLE);
}

} // namespace weft::launch
