// Other processes, as /proc shows them.
#pragma once

#include <unistd.h>

#include <fstream>
#include <iterator>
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

// What /proc/PROCESS/stat held at one moment. The numbers are 0 if the process has gone.
class ProcessStatus {
public:
  explicit ProcessStatus(pid_t process) {
    // The file reads "PID (NAME) STATE PARENT ...", and a name may hold any character.
    const std::string text = process_file(process, "stat");
    std::istringstream rest(text.substr(text.rfind(')') + 1));
    fields_.assign(std::istream_iterator<std::string>(rest), {});
  }

  bool exists() const { return !fields_.empty(); }
  bool is_zombie() const { return exists() && fields_.front() == "Z"; }
  pid_t parent() const { return static_cast<pid_t>(number(4)); }
  bool is_exiting() const { return (number(9) & exiting_flag) != 0; }
  unsigned long thread_count() const { return number(20); }
  bool ignores(int signal) const { return (number(33) >> (signal - 1) & 1) != 0; }
  int wait_status() const { return static_cast<int>(number(52)); }

private:
  static constexpr unsigned long exiting_flag = 0x4; // Linux calls it PF_EXITING.
  static constexpr std::size_t first_field = 3;

  // The fields are numbered as in proc(5).
  unsigned long number(std::size_t field) const {
    return field - first_field < fields_.size() ? std::stoul(fields_[field - first_field]) : 0;
  }

  std::vector<std::string> fields_;
};

// The processes above that one, the parent first.
inline std::vector<pid_t> ancestors(pid_t process = getpid()) {
  constexpr std::size_t most = 64; // The /proc of another namespace could lead in a circle.
  std::vector<pid_t> found;
  const pid_t parent = process == getpid() ? getppid() : ProcessStatus(process).parent();
  for (pid_t next = parent; next > 0 && found.size() < most; next = ProcessStatus(next).parent())
    found.push_back(next);
  return found;
}

// Whether the process was started with this NAME=VALUE in its environment. False for another user's
// process, whose environment cannot be read.
inline bool was_started_with(pid_t process, const std::string &assignment) {
  return ('\0' + process_file(process, "environ")).find('\0' + assignment + '\0') !=
         std::string::npos;
}

} // namespace weft::launch
