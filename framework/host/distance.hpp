// How far apart this process's core and a neighbour's are, judged by the time that a cache line
// takes to come from there. Topology would not tell: processes move, and virtual cores do too.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft::host {

// A line that its owner keeps changing, so that it lies in the owner's cache.
struct alignas(128) Pulse {
  void beat() { count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }
  std::atomic<std::uint32_t> count;
};

class Distance {
public:
  // `pulse` is the neighbour's, in a page that has just been touched.
  bool is_far(const Pulse &pulse) {
    if (calls_to_skip_-- == 0) measure(pulse);
    return far_;
  }

private:
  void measure(const Pulse &pulse);

  std::uint32_t calls_to_skip_ = 0;
  std::uint32_t last_count_ = 0;
  int contrary_samples_ = 0; // In a row.
  bool far_ = false;
};

} // namespace weft::host
