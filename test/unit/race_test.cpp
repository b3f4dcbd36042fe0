// How btl-sm shares a large read between two processes.
#include "components/btl-sm/order.hpp"
#include "components/btl-sm/race.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace weft::btl_sm {
namespace {

// Of 1,000 transfers. The first after a change of way is thrice as slow, and every tenth is late.
int splits(Race &race, std::size_t size, std::int64_t pipeline_ns, std::int64_t split_ns) {
  int count = 0;
  Race::Way last = Race::Way::pipeline;
  for (int turn = 0; turn < 1000; ++turn) {
    const Race::Way way = race.choose(size);
    const std::int64_t usual_ns = way == Race::Way::split ? split_ns : pipeline_ns;
    race.record(way, size, usual_ns * (way != last ? 3 : 1) * (turn % 10 == 9 ? 50 : 1));
    count += static_cast<int>(way == Race::Way::split);
    last = way;
  }
  return count;
}

TEST(Race, TheFasterWayGetsNearlyAllTransfers) {
  Race race(0);
  EXPECT_GT(splits(race, 100'000, 2000, 1000), 960);
  EXPECT_LT(splits(race, 1'000'000, 1000, 2000), 30);
}

TEST(Race, ATieGoesToThePipeline) {
  Race race(0);
  EXPECT_LT(splits(race, 100'000, 1000, 1000), 30);
}

TEST(Race, TheChoiceFollowsAChangeInEitherDirection) {
  Race race(0);
  splits(race, 100'000, 2000, 1000);
  EXPECT_LT(splits(race, 100'000, 2000, 4000), 50);
  EXPECT_GT(splits(race, 100'000, 2000, 1000), 780);
}

TEST(Race, ThePipelineHasItsFirstLapToItself) {
  Race race(1000 * 100'000);
  EXPECT_EQ(splits(race, 100'000, 2000, 1000), 0);
  EXPECT_GT(splits(race, 100'000, 2000, 1000), 960);
}

TEST(Order, BothEndsTogetherClaimEachByteOnce) {
  using End = Order::End;
  Order order{};
  order.post(1000, 950, 100);
  for (const End end : {End::back, End::front}) order.give_back(end, order.claim(end, 3, 100), 100);
  std::vector<int> claims(950);
  for (std::uint32_t turn = 0; order.is_open(); ++turn) {
    const auto [offset, size] = order.claim(turn % 2 == 0 ? End::back : End::front, turn + 1, 100);
    for (std::uint64_t byte = 0; byte < size; ++byte) ++claims.at(offset + byte);
  }
  EXPECT_EQ(claims, std::vector<int>(950, 1));
}

} // namespace
} // namespace weft::btl_sm
