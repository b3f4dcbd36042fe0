// The time of weft_now(), at less than half its cost.
//
// Where the kernel itself trusts the processor's time-stamp counter, this class reads the counter
// and extrapolates from its last reading of the real clock. It goes no further than twice the
// interval over which it has measured the counter's rate, so it errs by well under a microsecond.
#pragma once

#include <weft/progress.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace weft::profile {

class Clock {
public:
  Clock() {
    std::string source;
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
    has_counter_ = source == "tsc" && read_counter() != 0;
  }

  std::int64_t now() {
    const std::uint64_t ticks = read_counter() - anchor_ticks_;
    if (ticks >= longest_ticks_) [[unlikely]]
      return read_real_clock();
    return anchor_ns_ + static_cast<std::int64_t>(ticks * scaled_ns_per_tick_ >> scale_bits);
  }

private:
  static constexpr unsigned scale_bits = 32;

  static std::uint64_t read_counter() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }

  [[gnu::noinline]] std::int64_t read_real_clock() {
    constexpr std::uint64_t slowest_reading = 1000, shortest_interval = 100'000,
                            longest_interval = 30'000'000; // All in ticks.
    const std::uint64_t before = read_counter();
    const std::int64_t now_ns = weft_now();
    const std::uint64_t after = read_counter();
    const std::uint64_t ticks = before + (after - before) / 2, interval = ticks - anchor_ticks_;
    if (!has_counter_ || after - before > slowest_reading || interval < shortest_interval)
      return now_ns;
    if (anchor_ticks_ != 0) {
      const double ns_per_tick = static_cast<double>(now_ns - anchor_ns_) / interval;
      scaled_ns_per_tick_ = static_cast<std::uint64_t>(ns_per_tick * (1ULL << scale_bits));
      longest_ticks_ = std::min(2 * interval, longest_interval);
    }
    anchor_ticks_ = ticks;
    return anchor_ns_ = now_ns;
  }

  std::uint64_t anchor_ticks_ = 0, longest_ticks_ = 0, scaled_ns_per_tick_ = 0;
  std::int64_t anchor_ns_ = 0;
  bool has_counter_;
};

} // namespace weft::profile
