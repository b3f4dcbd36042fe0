// What btl-sm prefetches in a conversation.
#include "components/btl-sm/prefetch_selector.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace weft::btl_sm {
namespace {

constexpr const auto &choices = PrefetchSelector::choices;

class Conversation {
public:
  // Returns how many of `periods` each choice gets, if a turn takes so many nanoseconds with it.
  // No wait makes a delay.
  std::array<int, choices.size()> run(int periods, std::array<std::int64_t, choices.size()> turn_ns,
                                      bool is_near = false) {
    std::array<int, choices.size()> counts{};
    for (int period = 0; period < periods; ++period) {
      Prefetching used = selector_.choice();
      used.delay_ns = 0;
      const auto choice = std::ranges::find(choices, used) - choices.begin();
      ++counts[choice];
      end_period(turn_ns[choice], is_near);
    }
    return counts;
  }

  // Returns the mean time of a turn, which takes `turn_ns(delay_ns)`. Each wait makes its delay.
  double run_waiting(int periods, const std::function<std::int64_t(std::int64_t)> &turn_ns) {
    double sum_ns = 0;
    for (int period = 0; period < periods; ++period) {
      const std::int64_t delay_ns = selector_.choice().delay_ns;
      if (delay_ns != 0) selector_.note_delay();
      sum_ns += static_cast<double>(turn_ns(delay_ns));
      end_period(turn_ns(delay_ns), false);
    }
    return sum_ns / periods;
  }

  void pause_every(int periods) {
    periods_per_pause_ = periods;
    pause_ns_ = 200'000;
  }

private:
  void end_period(std::int64_t turn_ns, bool is_near) {
    now_ns_ += turn_ns * PrefetchSelector::turns_per_period +
               (periods_++ % periods_per_pause_ == 3 ? pause_ns_ : 0);
    slots_ += PrefetchSelector::turns_per_period;
    if (selector_.end_period()) selector_.end_sample(now_ns_, slots_, is_near);
  }

  int periods_ = 0, periods_per_pause_ = 50;
  std::int64_t pause_ns_ = 20'000;
  PrefetchSelector selector_;
  std::int64_t now_ns_ = 1'000'000'000;
  std::uint32_t slots_ = UINT32_MAX - 100; // It wraps during the first trial.
};

TEST(PrefetchSelector, TheFastestChoiceGetsNearlyAllTurns) {
  EXPECT_GT(Conversation().run(10'000, {600, 700, 800, 900})[0], 9'800);
  EXPECT_GT(Conversation().run(10'000, {700, 600, 800, 900})[1], 9'800);
  EXPECT_GT(Conversation().run(10'000, {800, 700, 600, 900})[2], 9'800);
  EXPECT_GT(Conversation().run(10'000, {900, 800, 700, 600})[3], 9'800);
}

TEST(PrefetchSelector, ANearTieGoesToTheUsualChoice) {
  EXPECT_GT(Conversation().run(10'000, {600, 595, 590, 900})[0], 9'800);
  EXPECT_GT(Conversation().run(10'000, {600, 595, 590, 900}, true)[1], 9'800);
}

TEST(PrefetchSelector, AChangeOfPaceBringsATrialAtOnce) {
  Conversation conversation;
  conversation.run(200, {600, 700, 800, 900});
  EXPECT_GT(conversation.run(400, {1800, 1700, 1500, 1900})[2], 300);
}

TEST(PrefetchSelector, ABetterChoiceIsFoundEvenIfThePaceStays) {
  Conversation conversation;
  conversation.run(200, {600, 700, 800, 900});
  EXPECT_GT(conversation.run(10'000, {600, 500, 800, 900})[1], 8'500);
}

TEST(PrefetchSelector, TheDelayIsTheShortestThatSavesATrip) {
  const auto turn_ns = [](std::int64_t delay_ns) { return delay_ns < 100 ? 600 : 250 + delay_ns; };
  EXPECT_LT(Conversation().run_waiting(10'000, turn_ns), 390);
}

TEST(PrefetchSelector, ADelayThatSavesNothingIsOnlyTried) {
  EXPECT_LT(
      Conversation().run_waiting(10'000, [](std::int64_t delay_ns) { return 600 + delay_ns; }),
      605);
}

TEST(PrefetchSelector, RegularPausesBringNoTrials) {
  Conversation conversation;
  conversation.pause_every(8);
  const auto turn_ns = [](std::int64_t delay_ns) { return 2000 + delay_ns; };
  EXPECT_LT(conversation.run_waiting(10'000, turn_ns), 2020);
}

TEST(PrefetchSelector, ASlowConversationIsNeverDelayed) {
  EXPECT_EQ(
      Conversation().run_waiting(10'000, [](std::int64_t delay_ns) { return 5000 + delay_ns; }),
      5000);
}

} // namespace
} // namespace weft::btl_sm
