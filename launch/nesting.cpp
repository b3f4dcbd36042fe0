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

// A launcher that a rank starts gives its own ranks other values, and so other places.
std::string name_of_place() {
  std::string values = value_of("SLURM_STEP_ID");
  for (const char *variable : launcher_variables) values += ' ' + value_of(variable);
  return fmt::format("{}{:016x}", place_prefix, std::hash<std::string>()(values));
}

std::string own_mark() { return fmt::format("{} {}", name_of_place(), getpid()); }

} // namespace

bool has_launcher_variables() {
  return std::ranges::any_of(launcher_variables,
                             [](const char *name) { return std::getenv(name) != nullptr; });
}

void mark_place_as_taken() {
  setenv(mark_variable, own_mark().c_str(), 1);
  // The mapping is never touched. It only shows its file's name, for as long as the process lives.
  if (const Descriptor file{memfd_create(name_of_place().c_str(), MFD_CLOEXEC)})
    static_cast<void>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.get(), 0));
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

void forget_launcher() {
  for (const char *variable : launcher_variables) unsetenv(variable);
  unsetenv("PMI_FD");
  unsetenv(WEFT_PARENT_VARIABLE);
}

} // namespace weft::launch
