// Makes progress in loops of window calls. On shared memory, flushes and requests never wait. Yet
// programs spin on them until another rank has acted, which may need a message, credit or the core
// from this rank. So every few calls make progress, and tell flow control that this rank may be
// waiting.
#pragma once

#include <cstdint>

namespace weft::mpi {

class Comm;

class WindowPolling {
public:
  // A loop that stores into windows is work, and not a wait.
  void note_write() { has_written_ = true; }

  void count_call(const Comm &comm) {
    if (--calls_left_ == 0) [[unlikely]]
      make_progress(comm);
  }

private:
  void make_progress(const Comm &comm);

  int calls_left_ = 1;
  bool has_written_ = false;
  int period_ = 1; // In calls.
  int calls_since_yield_ = 0;
  std::int64_t last_progress_ns_ = 0;
};

} // namespace weft::mpi
