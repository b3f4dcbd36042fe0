#include "tools/mpiexec/stack_traces.hpp"

#include "framework/base/params/installation.hpp"
#include "tools/mpiexec/descendants.hpp"
#include "tools/mpiexec/failure.hpp"
#include "tools/mpiexec/system.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <memory>

namespace weft::mpiexec {
namespace {

struct Trace {
  std::string heading;
  std::unique_ptr<FILE, int (*)(FILE *)> helper;
};

void begin_traces(int rank, pid_t process, const std::string &helper, std::vector<Trace> &traces) {
  const std::string command = fmt::format("exec {} {}", quoted_for_shell(helper), process);
  const std::vector<pid_t> children = children_of(process);
  traces.push_back({fmt::format("Stack trace of {} (pid {}):\n", name_of_rank(rank), process),
                    {popen(command.c_str(), "re"), pclose}});
  for (const pid_t child : children) begin_traces(rank, child, helper, traces);
}

} // namespace

std::string stack_traces(const std::map<pid_t, int> &ranks) {
  const std::string helper = installation::library_folder() + "/weft/weft-stack";
  if (access(helper.c_str(), X_OK) != 0)
    return "There are no stack traces: Weft was built without libdw\n";
  // The helpers run at the same time, and each gives up after ten seconds.
  std::vector<Trace> traces;
  for (const auto &[process, rank] : ranks) begin_traces(rank, process, helper, traces);
  std::string text;
  for (const Trace &trace : traces) {
    text += trace.heading;
    for (int letter = 0; trace.helper && (letter = std::fgetc(trace.helper.get())) != EOF;)
      text += static_cast<char>(letter);
  }
  return text;
}

} // namespace weft::mpiexec
