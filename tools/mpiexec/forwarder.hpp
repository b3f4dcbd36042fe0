#pragma once

#include "tools/mpiexec/event_loop.hpp"

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

namespace weft::mpiexec {

// Copies ranks' output to one destination, in whole lines.
//
// It has a thread of its own that simply blocks while the destination is full. The ranks' pipes
// then fill and hold the ranks back, so memory is bounded, and supervision goes on meanwhile.
// No line holds bytes of two streams: one that had to be written unfinished is ended by a newline
// if another stream comes between.
class Forwarder {
public:
  // Rings `news` when it has finished, and when writing has failed.
  Forwarder(int destination, const Doorbell &news);
  Forwarder(const Forwarder &) = delete;
  Forwarder &operator=(const Forwarder &) = delete;
  ~Forwarder();

  // Before `start`. Returns the end that the rank writes to. Each line will start with `label`.
  Descriptor add_stream(std::string label, bool may_be_terminal);
  void start();

  // Prints a line of mpiexec's own. Never blocks.
  void post(const std::string &line);
  // Writes what the streams still hold, then the line unless it is empty, and ends.
  void finish(const std::string &last_line);

  bool finished();
  // The errno of the write that failed, or 0. Later output is dropped.
  int error() const { return error_; }
  std::uint64_t bytes_written() const { return bytes_written_; }

private:
  struct Stream {
    Descriptor source;
    std::string label;
    std::string unfinished_line;
    EventLoop::Clock::time_point last_read;
  };

  // Returns whether the stream may hold more.
  bool read_from(Stream &stream);
  void flush(Stream &stream);
  void flush_prompts();
  void emit(const Stream &stream, std::string_view text);
  void write_out(std::string_view text);
  void take_requests();

  int destination_;
  bool to_terminal_;
  const Doorbell &news_;
  EventLoop loop_;
  Doorbell requests_;
  std::list<Stream> streams_;
  Stream own_;
  const Stream *in_mid_line_ = nullptr;
  bool prompt_check_due_ = false;
  std::thread thread_;

  std::mutex mutex_; // Guards the next three.
  std::string posted_;
  std::string last_line_;
  bool finishing_ = false;

  std::atomic<bool> finished_ = false;
  std::atomic<int> error_ = 0;
  std::atomic<std::uint64_t> bytes_written_ = 0;
};

} // namespace weft::mpiexec
