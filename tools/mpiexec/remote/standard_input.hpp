// The way of mpiexec's standard input to rank 0.
//
// Engines cannot be left to read it themselves. Hydra ends the job if the rank is slow to read,
// PRRTE drops every full block of 4096 bytes, and both trip over a terminal's job control. So
// mpiexec gives the engine a little at a time, and rank 0's supervisor says when the rank has taken
// it.
#pragma once

#include "tools/mpiexec/remote/uplink.hpp"

#include <condition_variable>
#include <mutex>

namespace weft::mpiexec {

// mpiexec's end. It has a thread of its own, since no kind of file can be trusted not to block. It
// must last as long as the process.
class InputSender {
public:
  // Returns the engine's standard input. At most `window` bytes are on their way at a time.
  Descriptor start(std::size_t window);
  void note_taken(std::size_t bytes);

private:
  void copy(Descriptor engine, std::size_t window);

  std::mutex mutex_;
  std::condition_variable taken_;
  std::size_t bytes_in_flight_ = 0;
};

// The supervisor's end.
class InputReceiver {
public:
  InputReceiver(EventLoop &loop, Uplink &uplink) : loop_(loop), uplink_(uplink) {}

  // Returns the rank's standard input.
  Descriptor start();

private:
  void read_some();
  void write_some();

  EventLoop &loop_;
  Uplink &uplink_;
  Descriptor rank_;
  std::string unwritten_;
};

} // namespace weft::mpiexec
