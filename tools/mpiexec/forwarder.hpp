#pragma once

#include "tools/mpiexec/event_loop.hpp"

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

namespace weft::mpiexec {

// A line that stays unfinished for this long is shown.
constexpr std::chrono::milliseconds prompt_delay(50);

// Copies ranks' output in whole lines: to one of mpiexec's own streams, to files, or to both.
//
// It has a thread of its own that simply blocks while the destination is full. The ranks' pipes
// then fill and hold the ranks back, so memory is bounded, and supervision goes on meanwhile.
//
// No line holds bytes of two streams. A line that stays unfinished for a moment is shown, since it
// may be a prompt or a progress bar. Other streams then wait a little for its end. If that does not
// come, a newline ends it.
class Forwarder {
public:
  // Notifies `on_change` when it has finished, when writing has failed, and when it is no longer
  // backed up.
  Forwarder(int destination, const Notifier &on_change);
  Forwarder(const Forwarder &) = delete;
  Forwarder &operator=(const Forwarder &) = delete;
  ~Forwarder();

  // Where the lines of one stream go.
  struct Route {
    std::string label; // Starts each line. It is a pattern, in which only the time is left open.
    std::string file;  // It exists, and other streams may share it. Empty for none.
    bool is_shown = true;
  };

  // Before `start`. Returns the end that the rank writes to.
  Descriptor add_stream(const Route &route, bool may_be_terminal);
  void start();

  // Bytes of a stream that has no pipe. It begins with its first piece. Its unfinished line is
  // shown only after a piece with no bytes, which says that the rank has paused.
  struct Piece {
    std::pair<int, int> stream; // Tells it from all others.
    Route route;
    std::string bytes;
    bool is_last = false;
  };
  // Never blocks.
  void feed(Piece piece);
  bool is_backed_up() const;

  // Prints a line of mpiexec's own. Never blocks.
  void post(const std::string &line);
  // Writes what the streams still hold, then the line unless it is empty, and ends.
  void finish(const std::string &last_line);

  bool finished();
  // The error of the first write that failed. Later output to that destination is dropped.
  std::optional<Error> error() const;
  std::uint64_t bytes_written() const { return bytes_written_; }

private:
  struct RankOutput;
  struct Destination {
    int descriptor = -1; // Negative for a file that is not open just now.
    std::string name;
    bool failed = false;
    RankOutput *in_mid_line = nullptr;
  };
  // One standard stream of one rank.
  struct RankOutput {
    Descriptor source;
    bool is_fed = false;     // It has no source, and more pieces may come.
    bool has_paused = false; // As its last piece has said.
    std::string label;
    Destination *main = nullptr, *copy = nullptr; // Lines wait only for their turn at the first.
    std::string unwritten;
    EventLoop::Clock::time_point unwritten_since;
    bool was_broken = false; // Another stream has come between the parts of its present line.
    bool is_paused = false;  // It is not being read, since it holds enough while it waits.

    bool is_open() const { return source || is_fed; }
  };

  RankOutput &add(const Route &route);
  // Returns whether the stream may hold more.
  bool read_from(RankOutput &stream);
  void take_pieces();
  void take(const Piece &piece);
  void add_bytes(RankOutput &stream, std::string_view bytes);
  bool must_wait(const RankOutput &stream) const;
  void write_what_is_due(RankOutput &stream);
  void look_at_unwritten();
  void flush(RankOutput &stream);
  void emit(RankOutput &stream, std::string_view text);
  void emit(RankOutput &stream, std::string_view text, Destination &destination);
  void open_file(Destination &file);
  void close_files();
  void write_out(Destination &destination, std::string_view text);
  void note_failure(Destination &destination);
  void take_requests();

  Destination destination_;
  bool to_terminal_;
  const Notifier &on_change_;
  EventLoop loop_;
  Notifier requests_;
  std::list<RankOutput> streams_;
  // Only those with an unfinished line.
  std::map<std::pair<int, int>, std::list<RankOutput>::iterator> fed_streams_;
  std::map<std::string, Destination> files_; // By path.
  std::vector<Destination *> open_files_;
  RankOutput own_{.main = &destination_};
  bool look_is_due_ = false;
  std::thread thread_;

  mutable std::mutex mutex_; // Guards the next five.
  std::optional<Error> error_;
  std::vector<Piece> fed_; // With the posted lines, as pieces of no stream.
  std::size_t fed_bytes_ = 0;
  std::string last_line_;
  bool finishing_ = false;

  std::atomic<bool> finished_ = false;
  std::atomic<std::uint64_t> bytes_written_ = 0;
};

} // namespace weft::mpiexec
