// Turns the ranks' snapshots into the files of a report, and into the verdict on stderr.
#pragma once

#include "folder.hpp"
#include "rank_data.hpp"

#include <ctime>
#include <span>

namespace weft::profile {

enum class Occasion { checkpoint, end };

// One thread at a time may use it, with or without the lock.
class Report {
public:
  // With no `trace_limit_bytes`, there is no trace.
  Report(Folder folder, std::size_t trace_limit_bytes)
      : folder_(std::move(folder)), trace_limit_bytes_(trace_limit_bytes) {}

  // Throws nothing: if the files cannot be written, that is told and the job goes on.
  void write(std::span<const RankData> ranks, Occasion occasion);

private:
  void write_files(std::span<const RankData> ranks, Occasion occasion);

  Folder folder_;
  std::size_t trace_limit_bytes_;
  std::time_t start_time_ = std::time(nullptr);
  bool is_first_ = true;
  std::uint64_t calls_traced_ = 0; // In the latest trace.json.
};

} // namespace weft::profile
