#include "tools/weft_tune/verdict.hpp"

#include <gtest/gtest.h>

#include <random>

namespace weft::tune {
namespace {

// Of 1,000 comparisons on a machine whose speed drifts threefold between rounds.
int wins(double true_ratio, double noise) {
  std::mt19937 random(1);
  std::uniform_real_distribution drift(1.0, 3.0), jitter(1 - noise, 1 + noise);
  int count = 0;
  for (int comparison = 0; comparison < 1000; ++comparison) {
    Samples before, after;
    for (int round = 0; round < deciding_rounds; ++round) {
      const double time = drift(random);
      before.push_back(time * jitter(random));
      after.push_back(time * jitter(random) * true_ratio);
    }
    count += static_cast<int>(is_clear_gain(before, after));
  }
  return count;
}

TEST(Verdict, NoiseIsNoGain) { EXPECT_LE(wins(1.0, 0.3), 10); }
TEST(Verdict, ATrifleIsNoGain) { EXPECT_EQ(wins(0.99, 0.001), 0); }
TEST(Verdict, AGainAboveTheNoiseIsSeenThroughDrift) { EXPECT_EQ(wins(0.9, 0.04), 1000); }

} // namespace
} // namespace weft::tune
