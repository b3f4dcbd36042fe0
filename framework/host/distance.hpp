// How far apart this process's core and a local peer's are, judged by the time that a cache line
// takes to come from there. The topology would not tell: processes move, and virtual cores do too.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft::host {

// A cache line that its owner keeps changing, so that a peer's load must fetch it from the owner's
// cache.
struct alignas(128) ProbeLine {
  void touch() {
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  std::atomic<std::uint32_t> count;
};

class Distance {
public:
  // `probe` is the peer's. The caller has just touched its page, so that no TLB miss is timed.
  bool is_far(const ProbeLine &probe) {
    if (calls_to_skip_-- == 0) measure(probe);
    return far_;
  }

private:
  void measure(const ProbeLine &probe);

  std::uint32_t calls_to_skip_ = 0;
  std::uint32_t last_count_ = 0;
  int contrary_samples_ = 0; // Consecutive samples that contradict `far_`.
  bool far_ = false;
};

} // namespace weft::host
