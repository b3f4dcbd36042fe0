#pragma once

#include "tools/status_client/deadlock.hpp"

#include <bit>
#include <utility>

namespace weft::mpiexec {

// Decides when the hosts' heartbeats are worth a survey, and whether that proves a deadlock.
//
// The heartbeats are not taken at the same instant. But the survey comes after them all, so if it
// finds the same, there was an instant at which all ranks were stuck with nothing in flight.
class DeadlockWatch {
public:
  explicit DeadlockWatch(int job_size) : job_size_(job_size) {}

  // Call this once a second, with the sum of the last heartbeats. Returns whether to start a
  // survey.
  bool look(const std::optional<status::Stall> &stall) {
    if (std::exchange(stall_, stall) != stall) looks_ = 0;
    if (!stall || !stall->is_deadlock_of(job_size_) || is_asking_ || has_told_) return false;
    // A survey can fail, or miss a host. Further ones come ever more rarely.
    is_asking_ = std::has_single_bit(looks_) && (looks_ == 1 || looks_ >= 8);
    ++looks_;
    asked_for_ = stall;
    return is_asking_;
  }

  // Takes that survey's replies. Returns a description of a deadlock, once, or else an empty text.
  std::string judge(std::span<const status::Reply> replies) {
    is_asking_ = false;
    std::string account =
        status::stall_of(replies) == asked_for_ ? status::deadlock_in_words(replies) : "";
    has_told_ = !account.empty();
    return account;
  }

private:
  int job_size_;
  std::optional<status::Stall> stall_, asked_for_;
  unsigned looks_ = 0; // That have found this stall.
  bool is_asking_ = false, has_told_ = false;
};

} // namespace weft::mpiexec
