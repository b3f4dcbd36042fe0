#include "framework/job/launcher_process.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace weft::job {
namespace {

std::string file_of(pid_t process, const char *name) {
  return "/proc/" + std::to_string(process) + '/' + name;
}

// Zero if the process has gone, or its parent is in another namespace.
pid_t parent_of(pid_t process) {
  std::ifstream status(file_of(process, "status"));
  for (std::string line; std::getline(status, line);)
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  return 0;
}

// False for another user's process, whose environment cannot be read.
bool was_started_with(pid_t process, const std::string &setting) {
  std::ifstream environment(file_of(process, "environ"));
  for (std::string entry; std::getline(environment, entry, '\0');)
    if (entry == setting) return true;
  return false;
}

} // namespace

// The launcher puts the rank into the environment of what it starts, and wrappers pass that on. So
// the launcher is the nearest ancestor that does not have it.
pid_t find_launcher() {
  for (const char *variable : {"PMI_RANK", "PMIX_RANK"}) {
    const char *rank = std::getenv(variable);
    if (rank == nullptr) continue;
    const std::string setting = std::string(variable) + '=' + rank;
    pid_t ancestor = getppid();
    while (was_started_with(ancestor, setting)) ancestor = parent_of(ancestor);
    return ancestor == 1 ? 0 : ancestor; // Process 1 adopts orphans, and is everybody's ancestor.
  }
  return 0;
}

} // namespace weft::job
