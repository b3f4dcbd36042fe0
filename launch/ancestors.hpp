// The processes above this one, as /proc shows them.
#pragma once

#include <unistd.h>

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace weft::launch {

// The whole of /proc/PROCESS/NAME. Empty if it cannot be read.
inline std::string process_file(pid_t process, const char *name) {
  std::ostringstream text;
  text << std::ifstream("/proc/" + std::to_string(process) + '/' + name).rdbuf();
  return text.str();
}

// The parent first.
inline std::vector<pid_t> ancestors() {
  constexpr std::size_t most = 64; // The /proc of another namespace could lead in a circle.
  std::vector<pid_t> found;
  for (pid_t next = getppid(); next > 0 && found.size() < most;) {
    found.push_back(next);
    // The file reads "PID (NAME) STATE PARENT ...", and a name may hold any character.
    const std::string text = process_file(next, "stat");
    char state = 0;
    if (!(std::istringstream(text.substr(text.rfind(')') + 1)) >> state >> next)) break;
  }
  return found;
}

} // namespace weft::launch
