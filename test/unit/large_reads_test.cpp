// How btl-sm shares a large read between two processes.
#include "components/btl-sm/method_selector.hpp"
#include "components/btl-sm/read_descriptor.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace weft::btl_sm {
namespace {

// Of 1,000 transfers. The first after a change of method is three times as slow, and every tenth is
// late.
int splits(MethodSelector &selector, std::size_t size, std::int64_t pipeline_ns,
           std::int64_t split_ns) {
  int count = 0;
  MethodSelector::Method last = MethodSelector::Method::pipeline;
  for (int turn = 0; turn < 1000; ++turn) {
    const MethodSelector::Method method = selector.choose(size);
    const std::int64_t usual_ns = method == MethodSelector::Method::split ? split_ns : pipeline_ns;
    selector.record(method, size, usual_ns * (method != last ? 3 : 1) * (turn % 10 == 9 ? 50 : 1),
                    size);
    count += static_cast<int>(method == MethodSelector::Method::split);
    last = method;
  }
  return count;
}

TEST(MethodSelector, TheFasterMethodGetsNearlyAllTransfers) {
  MethodSelector selector(0);
  EXPECT_GT(splits(selector, 100'000, 2000, 1000), 950);
  EXPECT_LT(splits(selector, 1'000'000, 1000, 2000), 30);
}

TEST(MethodSelector, AMethodThatStaysFarBehindIsHardlyTried) {
  MethodSelector selector(0);
  splits(selector, 100'000, 1000, 3000);
  EXPECT_LE(splits(selector, 100'000, 1000, 3000), 6);
}

TEST(MethodSelector, ABurstThatOutgrowsTheCachesIsTriedOnlyOnce) {
  MethodSelector selector(0);
  int splits_in_a_row = 0, most = 0;
  for (int burst = 0; burst < 100; ++burst) {
    const MethodSelector::Method method = selector.choose(1'000'000);
    const bool is_split = method == MethodSelector::Method::split;
    selector.record(method, 1'000'000, is_split ? 9'000'000 : 3'000'000, 64'000'000);
    most = std::max(most, splits_in_a_row = is_split ? splits_in_a_row + 1 : 0);
  }
  EXPECT_EQ(most, 1);
}

TEST(MethodSelector, ATieGoesToThePipeline) {
  MethodSelector selector(0);
  EXPECT_LT(splits(selector, 100'000, 1000, 1000), 30);
}

TEST(MethodSelector, TheChoiceFollowsAChangeInEitherDirection) {
  MethodSelector selector(0);
  splits(selector, 100'000, 2000, 1000);
  EXPECT_LT(splits(selector, 100'000, 2000, 4000), 50);
  splits(selector, 100'000, 2000, 1000); // A method that was far behind is tried again late.
  EXPECT_GT(splits(selector, 100'000, 2000, 1000), 950);
}

TEST(MethodSelector, ThePipelineHasItsFirstLapToItself) {
  MethodSelector selector(1000 * 100'000);
  EXPECT_EQ(splits(selector, 100'000, 2000, 1000), 0);
  EXPECT_GT(splits(selector, 100'000, 2000, 1000), 950);
}

TEST(ReadDescriptor, BothEndsTogetherClaimEachByteOnce) {
  using End = ReadDescriptor::End;
  ReadDescriptor descriptor{};
  descriptor.post(1000, 950, 100);
  for (const End end : {End::back, End::front}) descriptor.give_back(end, descriptor.claim(end, 3));
  std::vector<int> claims(950);
  for (std::uint32_t turn = 0; descriptor.is_open(); ++turn) {
    const auto [offset, size] = descriptor.claim(turn % 2 == 0 ? End::back : End::front, turn + 1);
    for (std::uint64_t byte = 0; byte < size; ++byte) ++claims.at(offset + byte);
  }
  EXPECT_EQ(claims, std::vector<int>(950, 1));
}

} // namespace
} // namespace weft::btl_sm
