// Hydra and Slurm act on an abort at once, and drop the output that has yet to reach them.
#pragma once

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace weft::pmi {

inline bool is_pipe_with_bytes(int stream) {
  struct stat status {};
  int unread = 0;
  return fstat(stream, &status) == 0 && S_ISFIFO(status.st_mode) &&
         ioctl(stream, FIONREAD, &unread) == 0 && unread != 0;
}

// Waits until the launcher has read what the job wrote before this call, or for 600 ms at most.
inline void let_launcher_read_output() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  while ((is_pipe_with_bytes(STDOUT_FILENO) || is_pipe_with_bytes(STDERR_FILENO)) &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  // Lines may still be on their way from the launcher's daemons, also from those of other hosts.
  std::this_thread::sleep_for(100ms);
}

} // namespace weft::pmi
