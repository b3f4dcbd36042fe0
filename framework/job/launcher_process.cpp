#include "framework/job/launcher_process.hpp"

#include "launch/processes.hpp"

#include <cstdlib>
#include <string>

namespace weft::job {

// The launcher puts the rank into the environment of what it starts, and wrappers pass that on. So
// the launcher is the nearest ancestor that does not have it.
pid_t find_launcher() {
  for (const char *variable : {"PMI_RANK", "PMIX_RANK"}) {
    const char *rank = std::getenv(variable);
    if (rank == nullptr) continue;
    const std::string setting = std::string(variable) + '=' + rank;
    // Process 1 is no launcher: it adopts orphans, and is every process's ancestor.
    for (const pid_t ancestor : launch::ancestors())
      if (!launch::was_started_with(ancestor, setting)) return ancestor == 1 ? 0 : ancestor;
    return 0;
  }
  return 0;
}

} // namespace weft::job
