// When btl-sm prefetches the slots of a reply.
#include "components/btl-sm/prefetch_selector.hpp"

#include <gtest/gtest.h>

namespace weft::btl_sm {
namespace {

using When = PrefetchSelector::When;

class Conversation {
public:
  // Returns how many of `periods` each choice gets, if a turn takes so many nanoseconds with it.
  // Every fiftieth period is interrupted.
  std::array<int, 3> run(int periods, std::array<std::int64_t, 3> turn_ns,
                         When usual = When::before_delivery) {
    std::array<int, 3> counts{};
    for (int period = 0; period < periods; ++period) {
      const auto choice = static_cast<std::size_t>(selector_.choice());
      ++counts[choice];
      now_ns_ += turn_ns[choice] * PrefetchSelector::turns_per_period;
      now_ns_ += period % 50 == 3 ? 20'000 : 0;
      slots_ += PrefetchSelector::turns_per_period;
      if (selector_.end_period()) selector_.end_sample(now_ns_, slots_, usual);
    }
    return counts;
  }

private:
  PrefetchSelector selector_;
  std::int64_t now_ns_ = 1'000'000'000;
  std::uint32_t slots_ = UINT32_MAX - 100; // It wraps during the first trial.
};

TEST(PrefetchSelector, TheFastestChoiceGetsNearlyAllTurns) {
  EXPECT_GT(Conversation().run(10'000, {600, 700, 800})[0], 9'900);
  EXPECT_GT(Conversation().run(10'000, {700, 600, 800})[1], 9'900);
  EXPECT_GT(Conversation().run(10'000, {800, 700, 600})[2], 9'900);
}

TEST(PrefetchSelector, ANearTieGoesToTheUsualChoice) {
  EXPECT_GT(Conversation().run(10'000, {600, 595, 590})[0], 9'900);
  EXPECT_GT(Conversation().run(10'000, {600, 595, 590}, When::after_delivery)[1], 9'900);
}

TEST(PrefetchSelector, AChangeOfPaceBringsATrialAtOnce) {
  Conversation conversation;
  conversation.run(200, {600, 700, 800});
  EXPECT_GT(conversation.run(400, {1800, 1700, 1500})[2], 300);
}

TEST(PrefetchSelector, ABetterChoiceIsFoundEvenIfThePaceStays) {
  Conversation conversation;
  conversation.run(200, {600, 700, 800});
  EXPECT_GT(conversation.run(10'000, {600, 500, 800})[1], 8'500);
}

} // namespace
} // namespace weft::btl_sm
