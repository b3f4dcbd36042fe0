#pragma once

#include "framework/base/report/report.hpp"

#include <weft/progress.hpp>

#include <sys/timerfd.h>
#include <unistd.h>

namespace weft::progress {

// A descriptor that becomes readable at a time of weft_now(). Any thread may use it.
class TimerDescriptor {
public:
  int get() const { return timer_.get(); }

  void set(std::int64_t due_ns) const {
    constexpr std::int64_t second = 1'000'000'000;
    const itimerspec time{.it_value = {due_ns / second, due_ns % second}};
    timerfd_settime(get(), TFD_TIMER_ABSTIME, &time, nullptr);
  }
  void stop() const { set(0); }

  // Whether the time has come, and the timer has not been set or stopped since. Says so only once.
  bool take_expiry() const {
    std::uint64_t expiries = 0;
    return read(get(), &expiries, sizeof expiries) > 0;
  }

private:
  Descriptor timer_{
      report::checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "make a timer")};
};

} // namespace weft::progress
