#pragma once

#include "tools/mpiexec/forwarder.hpp"
#include "tools/mpiexec/remote/frames.hpp"

namespace weft::mpiexec {

// A supervisor's way to mpiexec: writes its rank's output and its own notes, in frames.
//
// It never blocks. While the engine takes no more, the rank's output is not read, which holds the
// rank back, and supervision goes on.
class Uplink {
public:
  // Runs `on_broken` when the engine has gone.
  Uplink(EventLoop &loop, int rank, EventLoop::Handler on_broken);

  // Returns the end that the rank writes to.
  Descriptor add_stream(frames::Stream stream);

  // The note follows all that the rank has written so far.
  void note(const std::string &line);
  bool is_backed_up() const { return !unwritten_.empty(); }

  // Stops reading from the rank, and runs the handler when all has been written.
  void close(EventLoop::Handler on_written);

private:
  struct Source {
    frames::Stream stream;
    Descriptor pipe;
    bool in_mid_line = false; // And mpiexec has not been told of a pause since the last bytes.
    EventLoop::Clock::time_point line_began;
  };

  void read_from(Source &source);
  void end(Source &source);
  void look_for_pause_later();
  void look_for_pause();
  void write_some();
  void renew_watches();

  EventLoop &loop_;
  int rank_;
  EventLoop::Handler on_broken_, on_written_;
  std::list<Source> sources_;
  std::string unwritten_;
  bool look_is_due_ = false;
  bool waiting_ = false; // For room in the engine's pipe.
};

} // namespace weft::mpiexec
