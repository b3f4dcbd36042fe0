// Tells a deadlock from a slow job, and describes it.
#pragma once

#include "tools/status_client/client.hpp"

namespace weft::status {

// The state of some ranks that are all stuck, in a few sums, so that hosts can add theirs up. If
// two looks find the same, the ranks have done nothing in between.
struct Stall {
  std::uint64_t ranks = 0;
  std::uint64_t in_flight = 0; // What they have sent, less what they have received. It may wrap.
  std::uint64_t activity = 0;  // Of counts that only grow.

  bool is_deadlock_of(int job_size) const {
    return ranks == static_cast<std::uint64_t>(job_size) && in_flight == 0;
  }

  Stall &operator+=(const Stall &other);
  bool operator==(const Stall &) const = default;
};

// Empty unless there are ranks, and each has long been blocked in a call that only another can end.
std::optional<Stall> stall_of(std::span<const Reply> replies);

// Takes the replies of all ranks of a deadlocked job, in order. Empty if none waits for a certain
// peer.
std::string deadlock_in_words(std::span<const Reply> replies);
// What follows that description, unless the job is ended.
constexpr const char *goes_on_waiting = "\n  The job goes on waiting; Ctrl-C ends it.";

} // namespace weft::status
