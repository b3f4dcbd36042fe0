#include "tools/mpiexec/stack_traces.hpp"

#include "framework/base/params/installation.hpp"
#include "tools/mpiexec/descendants.hpp"
#include "tools/mpiexec/failure.hpp"
#include "tools/mpiexec/system.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

std::string quoted_for_shell(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + '\'';
}

} // namespace

std::string stack_traces(int rank, pid_t process) {
  const std::string helper = installation::library_folder() + "/weft/weft-stack";
  std::string text = fmt::format("Stack trace of {} (pid {}):\n", name_of_rank(rank), process);
  if (access(helper.c_str(), X_OK) != 0) return text + "  none: Weft was built without libdw\n";
  const std::vector<pid_t> children = children_of(process);
  text += output_of(fmt::format("{} {}", quoted_for_shell(helper), process).c_str());
  for (const pid_t child : children) text += stack_traces(rank, child);
  return text;
}

} // namespace weft::mpiexec
