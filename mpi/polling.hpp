// Makes progress in loops of calls that never wait, such as a flush of a window in shared memory or
// a query of a file's size. Programs spin on those until another rank has acted, which may need a
// message, credit or the core from this rank. So every few calls make progress, and tell flow
// control that this rank may be waiting.
#pragma once

#include <cstdint>

namespace weft::mpi {

class Comm;

class Polling {
public:
  // The loop may well be work and not a wait, as one that stores into a window is. Flow control
  // then lends only its trickle.
  void note_work() { has_worked_ = true; }

  void count_call(const Comm &comm) {
    if (--calls_left_ == 0) [[unlikely]]
      make_progress(comm);
  }
  // Counts a call, unless it is one that must make progress.
  bool try_count_call() {
    if (calls_left_ == 1) [[unlikely]]
      return false;
    --calls_left_;
    return true;
  }

private:
  void make_progress(const Comm &comm);

  int calls_left_ = 1;
  bool has_worked_ = false;
  int period_ = 1; // In calls.
  int calls_since_yield_ = 0;
  std::int64_t last_progress_ns_ = 0;
};

} // namespace weft::mpi
