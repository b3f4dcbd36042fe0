// Gives all ranks a common origin of time.
//
// Ranks on one host share a clock. Each host's leader compares it with rank 0's by
// Cristian's method: it asks for the time several times, and trusts the quickest answer, which is
// right to within half its round trip. A second comparison at the end finds the clock's drift.
#pragma once

#include "messenger.hpp"

#include <optional>
#include <set>

namespace weft::profile {

class ClockAlignment {
public:
  explicit ClockAlignment(Messenger &messenger);

  // All ranks call this together. Returns the origin, on this host's clock.
  std::int64_t agree_on_origin();

  // How far this host's clock has run ahead of rank 0's since then. Zero, unless this is the leader
  // of a host other than rank 0's.
  std::int64_t measure_drift();

private:
  std::int64_t measure_offset();

  std::optional<std::int64_t> answer_ns_, origin_ns_;
  std::optional<std::int64_t> first_offset_ns_;
  std::set<weft_peer> aligned_; // On rank 0: the leaders that have compared their clocks.
};

} // namespace weft::profile
