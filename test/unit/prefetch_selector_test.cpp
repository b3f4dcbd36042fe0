// What btl-sm prefetches in a conversation.
#include "components/btl-sm/prefetch_selector.hpp"

#include <gtest/gtest.h>

namespace weft::btl_sm {
namespace {

constexpr const auto &choices = PrefetchSelector::choices;

class Conversation {
public:
  // Returns how many of `periods` each choice gets, if a turn takes so many nanoseconds with it.
  // Every fiftieth period is interrupted.
  std::array<int, choices.size()> run(int periods, std::array<std::int64_t, choices.size()> turn_ns,
                                      bool is_near = false) {
    std::array<int, choices.size()> counts{};
    for (int period = 0; period < periods; ++period) {
      const auto choice = std::ranges::find(choices, selector_.choice()) - choices.begin();
      ++counts[choice];
      now_ns_ += turn_ns[choice] * PrefetchSelector::turns_per_period;
      now_ns_ += period % 50 == 3 ? 20'000 : 0;
      slots_ += PrefetchSelector::turns_per_period;
      if (selector_.end_period()) selector_.end_sample(now_ns_, slots_, is_near);
    }
    return counts;
  }

private:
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

} // namespace
} // namespace weft::btl_sm
