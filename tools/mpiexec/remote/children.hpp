#pragma once

#include "tools/mpiexec/system.hpp"

#include <array>
#include <functional>
#include <map>

namespace weft::mpiexec {

// The processes that mpiexec runs for a job on other hosts: the engine, and short runs beside it.
// They have no terminal, and each gets `kill_signal` if this process dies.
class Children {
public:
  // By descriptor number. For an empty one, the child inherits mpiexec's stream.
  using StandardStreams = std::array<Descriptor, 3>;

  struct Result {
    int wait_status;
    std::string output, errors;
  };

  explicit Children(int kill_signal) : kill_signal_(kill_signal) {}

  pid_t start(Words command, const StandardStreams &streams, std::function<void(int)> on_exit);
  // Gives the command no input, and collects what it writes.
  pid_t run_captured(Words command, std::function<void(const Result &)> on_exit);

  // Call this after SIGCHLD.
  void reap();

private:
  int kill_signal_;
  std::map<pid_t, std::function<void(int wait_status)>> running_;
};

} // namespace weft::mpiexec
