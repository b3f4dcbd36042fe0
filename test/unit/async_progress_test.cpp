// The pacing of the timer that starts asynchronous progress.
#include "framework/progress/rate_limit.hpp"
#include "framework/progress/takeover_delay.hpp"

#include <gtest/gtest.h>

namespace weft::progress {
namespace {

constexpr std::int64_t millisecond = 1'000'000;

int spend_all(RateLimit &limit) {
  int spent = 0;
  while (limit.spend()) ++spent;
  return spent;
}

TEST(RateLimit, SavesUpForOnlyAShortBurst) {
  RateLimit limit;
  limit.refill(1000 * millisecond);
  EXPECT_EQ(spend_all(limit), RateLimit::most_tokens);
}

TEST(RateLimit, KeepsItsRateHoweverOftenItIsRefilled) {
  RateLimit limit;
  int spent = 0;
  for (std::int64_t now_ns = 0; now_ns <= 100 * RateLimit::ns_per_token; now_ns += 1000) {
    limit.refill(now_ns);
    spent += spend_all(limit);
  }
  EXPECT_EQ(spent, 100);
}

TEST(TakeoverDelay, BacksOffWhileTheProgramStaysAndReturnsOnceItLeaves) {
  TakeoverDelay delay(millisecond);
  for (int timer = 0; timer < TakeoverDelay::timers_before_backing_off; ++timer)
    EXPECT_EQ(delay.next_ns(), millisecond);
  delay.note_absence(millisecond / 2);
  EXPECT_EQ(delay.next_ns(), 5 * millisecond);
  delay.note_absence(2 * millisecond); // Too short for the timer to have fired.
  EXPECT_EQ(delay.next_ns(), millisecond);
}

} // namespace
} // namespace weft::progress
