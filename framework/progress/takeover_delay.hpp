#pragma once

#include <cstdint>

namespace weft::progress {

// How long the program may go without polling before the service thread takes over.
//
// A timer that is due before the kernel's next tick takes microseconds to set in a virtual machine,
// and a later one a fraction of that. So the delay is short only while the program is seen to leave
// its work alone, and is several times as long for one that waits for everything at once.
class TakeoverDelay {
public:
  static constexpr int timers_before_backing_off = 8, back_off_factor = 5;

  explicit TakeoverDelay(std::int64_t shortest_ns) : shortest_ns_(shortest_ns) {}

  std::int64_t shortest_ns() const { return shortest_ns_; }
  std::int64_t longest_ns() const { return back_off_factor * shortest_ns_; }

  // The delay for a timer that is about to be set.
  std::int64_t next_ns() {
    if (timers_in_vain_ == timers_before_backing_off) return longest_ns();
    ++timers_in_vain_;
    return shortest_ns_;
  }

  // The program has left work outstanding, and has not polled, for this long.
  void note_absence(std::int64_t absent_ns) {
    if (absent_ns >= shortest_ns_) timers_in_vain_ = 0;
  }

private:
  std::int64_t shortest_ns_;
  int timers_in_vain_ = 0;
};

} // namespace weft::progress
