// Writes the ranks' trace records in Chrome's trace format.
#pragma once

#include "profile.hpp"

#include <functional>
#include <ostream>

namespace weft::profile {

// How many records each rank should keep for a file of this size. A few more than will fit.
std::size_t trace_records_per_rank(std::size_t limit_bytes, int rank_count);

// Each rank's first records, as many as fit into an equal share of the limit.
class TraceFile {
public:
  TraceFile(const Profile &profile, std::size_t limit_bytes);

  std::size_t limit_bytes() const { return limit_bytes_; }
  std::uint64_t calls_kept() const { return calls_kept_; }
  std::uint64_t calls_dropped() const { return calls_dropped_; }

  // Asks `gives_up()` now and then, and returns false if that was true.
  bool write(std::ostream &out, const std::function<bool()> &gives_up) const;

private:
  struct Part {
    std::vector<const TraceRecord *> records;
    std::uint64_t calls_dropped = 0;
  };

  void choose_records(weft_peer rank, std::size_t room);
  void write_rank(std::ostream &out, weft_peer rank) const;
  void write_arrows(std::ostream &out) const;
  std::string position_of(weft_peer rank, const TraceRecord &record) const;
  std::int64_t aligned_ns(weft_peer rank, std::int64_t time_ns) const;
  const std::string &head_of(weft_peer rank, const TraceRecord &call) const {
    return heads_[profile_.ranks[rank].site_numbers[call.site]];
  }

  const Profile &profile_;
  std::size_t limit_bytes_;
  std::vector<std::string> heads_; // By site: the part of a call's event that never varies.
  std::vector<Part> parts_;        // By rank.
  std::uint64_t calls_kept_ = 0, calls_dropped_ = 0;
};

} // namespace weft::profile
