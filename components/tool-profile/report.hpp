// Turns the ranks' snapshots into the files of a report, and into the verdict on stderr.
#pragma once

#include "folder.hpp"
#include "snapshot.hpp"

#include <atomic>
#include <ctime>
#include <span>
#include <thread>

namespace weft::profile {

enum class Occasion { checkpoint, end };

// Writing throws nothing: if the files cannot be written, that is told and the job goes on.
class Report {
public:
  // With no `trace_limit_bytes`, there is no trace.
  Report(Folder folder, std::size_t trace_limit_bytes)
      : folder_(std::move(folder)), trace_limit_bytes_(trace_limit_bytes) {}
  ~Report() { end_background_writing(); }
  Report(const Report &) = delete;
  Report &operator=(const Report &) = delete;

  // Writes on a thread of its own, which needs no lock since snapshots never change. Call it on the
  // service thread, so that the new thread has all signals blocked too.
  void write_in_background(std::vector<RankData> ranks, Occasion occasion);
  bool is_being_written() const { return is_being_written_; }
  // Makes a checkpoint that is being written give up its trace.
  void hurry() { is_hurried_ = true; }
  // The processor time that the thread has taken, once it has ended.
  std::chrono::nanoseconds latest_cost() const { return latest_cost_; }

  void write_last(std::span<const RankData> ranks);

private:
  void end_background_writing();
  void write(std::span<const RankData> ranks, Occasion occasion);
  void write_files(std::span<const RankData> ranks, Occasion occasion);

  std::thread writer_;
  std::atomic<bool> is_being_written_{false}, is_hurried_{false};
  std::chrono::nanoseconds latest_cost_{};

  Folder folder_;
  std::size_t trace_limit_bytes_;
  std::time_t start_time_ = std::time(nullptr);
  bool is_first_ = true;
  std::uint64_t calls_traced_ = 0; // In the latest trace.json.
};

} // namespace weft::profile
