// The wait policy, driven by a made-up clock.
#include "framework/progress/wait_policy.hpp"

#include <gtest/gtest.h>

#include <cstdint>

namespace weft::progress {
namespace {

using State = WaitPolicy::State;

constexpr std::int64_t microsecond = 1'000, millisecond = 1'000'000;

// How many of 640 waits are quick ones, if those all end in this way.
int tried_if(QuickWaits &waits, bool they_succeed) {
  int tried = 0;
  for (int wait = 0; wait < 640; ++wait) {
    if (!waits.should_try()) continue;
    ++tried;
    waits.note_outcome(they_succeed);
  }
  return tried;
}

TEST(QuickWaits, FollowTheProgramsPhasesAndNeverShutOutSlowTransports) {
  QuickWaits waits;
  EXPECT_EQ(tried_if(waits, true), 630);
  EXPECT_LT(tried_if(waits, false), 50);
  EXPECT_EQ(tried_if(waits, true), 630);
}

class Waiting : public testing::Test {
protected:
  // One poll that ends this long after the last, and is followed by a reading of the clock.
  State poll_after(std::int64_t delay_ns, bool busy = false) {
    now_ns += delay_ns;
    if (busy) policy.note_busy_poll();
    policy.count_poll();
    is_reported = policy.read_clock(now_ns, busy);
    return policy.decide(now_ns, busy, core, circumstances);
  }

  void fall_asleep() {
    poll_after(0);
    ASSERT_EQ(poll_after(circumstances.spin_time_ns), State::sleep);
  }

  int yields_in_tests(int tests, bool flow_control_watches) {
    int yields = 0;
    while (tests-- > 0) yields += core.yields_after_test(flow_control_watches) ? 1 : 0;
    return yields;
  }

  std::int64_t now_ns = 1000 * millisecond;
  bool is_reported = false;
  CoreContention core;
  WaitPolicy policy;
  WaitPolicy::Circumstances circumstances{.spin_time_ns = 2 * millisecond};
};

TEST_F(Waiting, AnIdleWaitSpinsThenYieldsThenSleeps) {
  EXPECT_EQ(poll_after(0), State::spin);
  EXPECT_EQ(poll_after(30 * microsecond - 1), State::spin);
  EXPECT_FALSE(is_reported);
  EXPECT_EQ(poll_after(1), State::yield);
  EXPECT_TRUE(is_reported);
  EXPECT_EQ(poll_after(1970 * microsecond - 1), State::yield);
  EXPECT_EQ(poll_after(1), State::sleep);
  EXPECT_EQ(policy.state(), State::sleep);
}

TEST_F(Waiting, ASpinningWaitReadsTheClockOnceIn64Polls) {
  for (int poll = 1; poll <= 256; ++poll) EXPECT_EQ(policy.count_poll(), poll % 64 != 0);
}

TEST_F(Waiting, AWaitThatHasStoppedSpinningReadsTheClockUntilAPollIsBusy) {
  poll_after(0);
  ASSERT_EQ(poll_after(30 * microsecond), State::yield);
  EXPECT_FALSE(policy.count_poll());
  policy.note_busy_poll();
  EXPECT_TRUE(policy.count_poll());
  EXPECT_TRUE(policy.count_poll());
}

TEST_F(Waiting, ABusyPollStartsTheIdleTimeAgain) {
  fall_asleep();
  EXPECT_EQ(poll_after(millisecond, true), State::spin);
  EXPECT_EQ(poll_after(29 * microsecond), State::spin);
  EXPECT_EQ(poll_after(microsecond), State::yield);
}

TEST_F(Waiting, AWakeUpStartsSpinningAgainButATimeOutDoesNot) {
  fall_asleep();
  EXPECT_EQ(poll_after(millisecond), State::sleep);
  policy.note_wake_up();
  EXPECT_EQ(poll_after(millisecond), State::spin);
}

TEST_F(Waiting, ASpinTimeOfZeroSkipsOnlyTheYielding) {
  circumstances.spin_time_ns = 0;
  EXPECT_EQ(poll_after(0), State::spin);
  EXPECT_EQ(poll_after(30 * microsecond), State::sleep);
}

TEST_F(Waiting, ALongWaitSleepsAtOnceUnlessThePollWasBusy) {
  policy.expect_long();
  core.stay_awake(now_ns, circumstances.spin_time_ns);
  EXPECT_FALSE(policy.count_poll());
  EXPECT_EQ(poll_after(0), State::sleep);
  EXPECT_EQ(poll_after(0, true), State::spin);
}

TEST_F(Waiting, AWaitThatOtherTrafficKeepsBusyIsStillReported) {
  for (int poll = 1; poll <= 2048; ++poll) {
    ASSERT_EQ(poll_after(millisecond, true), State::spin);
    ASSERT_EQ(is_reported, poll % 1024 == 0);
  }
}

TEST_F(Waiting, EvenABusyWaitYieldsToAThreadThatWantsTheLock) {
  circumstances.lock_is_wanted = true;
  core.note_yield(now_ns - 2 * millisecond, now_ns);
  EXPECT_EQ(poll_after(0, true), State::yield);
  EXPECT_EQ(policy.state(), State::spin);
}

TEST_F(Waiting, OnACrowdedHostEachFruitlessPollYields) {
  core.set_crowded(true, false);
  EXPECT_EQ(poll_after(0), State::yield);
  EXPECT_EQ(poll_after(0, true), State::spin);
}

TEST_F(Waiting, TheUserCanAskForYieldsOnAnyHost) {
  core.set_crowded(false, true);
  EXPECT_EQ(poll_after(0), State::yield);
}

TEST_F(Waiting, WaitingThreadsYieldToEachOther) {
  circumstances.other_threads_wait = true;
  EXPECT_EQ(poll_after(0), State::yield);
  EXPECT_EQ(poll_after(0, true), State::spin);
}

TEST_F(Waiting, AfterASlowYieldAWaitSpinsAndThenSleeps) {
  core.set_crowded(true, false);
  core.note_yield(now_ns - 2 * millisecond, now_ns);
  EXPECT_EQ(poll_after(0), State::spin);
  EXPECT_EQ(poll_after(30 * microsecond), State::sleep);
}

TEST_F(Waiting, ASlowYieldIsRememberedForFourTimesItsLengthUpToALimit) {
  core.note_yield(now_ns, now_ns + 1500 * microsecond - 1);
  EXPECT_FALSE(core.yields_are_slow(now_ns));
  core.note_yield(now_ns, now_ns + 1500 * microsecond);
  EXPECT_TRUE(core.yields_are_slow(now_ns + 6 * millisecond - 1));
  EXPECT_FALSE(core.yields_are_slow(now_ns + 6 * millisecond));
  core.note_yield(now_ns, now_ns + 10 * millisecond);
  EXPECT_TRUE(core.yields_are_slow(now_ns + 16 * millisecond - 1));
  EXPECT_FALSE(core.yields_are_slow(now_ns + 16 * millisecond));
}

TEST_F(Waiting, ARankThatComputesAsLongAsItsYieldsTakeKeepsYielding) {
  const auto is_slow_after = [this](std::int64_t computed_ns) {
    core.note_pause_end(now_ns += 100 * millisecond);
    core.note_pause(now_ns += computed_ns);
    core.note_yield(now_ns, now_ns + 2 * millisecond);
    return core.yields_are_slow(now_ns + 2 * millisecond);
  };
  core.set_crowded(true, false);
  EXPECT_FALSE(is_slow_after(millisecond));
  EXPECT_TRUE(is_slow_after(millisecond - 1));
  core.set_crowded(false, false); // Whatever takes the core then is no rank.
  EXPECT_TRUE(is_slow_after(millisecond));
}

TEST_F(Waiting, AWorkingDevicePostponesSleep) {
  core.stay_awake(now_ns, 1000 * millisecond);
  poll_after(0);
  EXPECT_EQ(poll_after(50 * millisecond - 1), State::yield);
  EXPECT_EQ(poll_after(1), State::sleep);
}

TEST_F(Waiting, AWorkingDeviceDoesNotPostponeSleepOnACrowdedHost) {
  core.set_crowded(true, false);
  core.stay_awake(now_ns, circumstances.spin_time_ns);
  poll_after(0);
  EXPECT_EQ(poll_after(2 * millisecond), State::sleep);
}

TEST_F(Waiting, YieldsThatGiveTheCoreToNobodyStopUntilOneFindsATaker) {
  core.set_crowded(true, false);
  long switches = 0;
  int system_calls = 0;
  const auto count_switches = [&] {
    ++system_calls;
    return switches;
  };
  for (unsigned yield = 0; yield < CoreContention::yields_per_review; ++yield) {
    ASSERT_TRUE(core.yields_at_once());
    core.review_yielding(count_switches);
  }
  EXPECT_EQ(system_calls, 1);
  EXPECT_FALSE(core.yields_at_once());
  ++switches;
  core.review_yielding(count_switches);
  EXPECT_TRUE(core.yields_at_once());
}

TEST_F(Waiting, ALoopOfTestsYieldsNowAndThenOnlyOnACrowdedHost) {
  EXPECT_EQ(yields_in_tests(128, false), 0);
  core.set_crowded(true, false);
  EXPECT_EQ(yields_in_tests(128, false), 16);
  EXPECT_EQ(yields_in_tests(128, true), 2);
}

} // namespace
} // namespace weft::progress
