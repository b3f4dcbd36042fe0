#pragma once

#include "tools/mpiexec/forwarder.hpp"
#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

// The job's standard output and standard error, with the labels and files that the options ask for.
// Where they lead to different places, a stalled reader of one does not hold up the other.
class Output {
public:
  // Runs `on_change` when `finished`, `error` or `is_backed_up` may have changed.
  Output(EventLoop &loop, const OutputOptions &options, const Placement &placement,
         EventLoop::Handler on_change);

  // Before `start`. Returns what is to be the rank's standard output or standard error.
  Descriptor add_stream(int rank, int stream);

  // For a stream that has no pipe here, since its rank is on another host. These never block, so
  // the caller must pause while the output is backed up. Empty `bytes` say that the rank has paused
  // in the middle of a line.
  static constexpr int no_rank = -1; // Its lines have no label.
  void feed(int rank, int stream, std::string_view bytes);
  void end_feeds(int rank);
  bool is_backed_up() const;

  void start();

  // Prints a line on standard error. Never blocks.
  void post(const std::string &line) { forwarders_.back().post(line); }
  // For the list of exit codes.
  void note_exit(int rank, int wait_status);
  // Writes what the ranks have left, and then the line unless it is empty.
  void finish(const std::string &last_line);

  // Enlarges the pipes that the output goes to, so that it can wait there for a reader who is late.
  static void enlarge_pipes();

  bool finished();
  // The error of a write that has failed.
  std::optional<Error> error() const;
  // Whether any byte has been written since the last call.
  bool has_written_more();

private:
  Forwarder::Route route_of(int rank, int stream) const;
  Forwarder &forwarder_of(const Forwarder::Route &route, int stream);
  void feed(int rank, int stream, std::string_view bytes, bool is_last);
  std::string exit_codes() const;

  const OutputOptions &options_;
  const Placement &placement_;
  Notifier on_change_;
  std::list<Forwarder> forwarders_;  // For standard output and standard error, or one for both.
  std::map<int, int> wait_statuses_; // By rank.
  std::uint64_t bytes_at_last_look_ = 0;
};

} // namespace weft::mpiexec
