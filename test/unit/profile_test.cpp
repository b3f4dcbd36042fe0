// The profiler's structures, and its judgement of a job that is too large to run.
#include "components/tool-profile/clock.hpp"
#include "components/tool-profile/flat_map.hpp"
#include "components/tool-profile/trace_file.hpp"
#include "components/tool-profile/verdict.hpp"

#include <gtest/gtest.h>

#include <random>
#include <sstream>

namespace weft::profile {
namespace {

constexpr std::int64_t millisecond = 1'000'000;

std::uintptr_t crowding_hash(std::uintptr_t key) { return key / 8; }

TEST(ProfileTable, AgreesWithTheStandardMap) {
  FlatMap<std::uintptr_t, int, crowding_hash> table;
  std::map<std::uintptr_t, int> model;
  std::mt19937 random(25);
  for (int step = 0; step < 50'000; ++step) {
    const std::uintptr_t key = 1 + random() % 500;
    const int *found = table.find(key);
    ASSERT_EQ(found != nullptr ? *found : -1, model.contains(key) ? model[key] : -1);
    if (random() % 2 == 0) {
      model[key] = table.add(key) += step;
      ASSERT_EQ(model[key], step);
    } else {
      table.erase(key);
      model.erase(key);
    }
  }
}

TEST(ProfileClock, StaysWithinMicrosecondsOfTheRealOne) {
  Clock clock;
  for (const std::int64_t end_ns = weft_now() + 50 * millisecond; weft_now() < end_ns;) {
    const std::int64_t before_ns = weft_now(), read_ns = clock.now(), after_ns = weft_now();
    ASSERT_GE(read_ns, before_ns - 2000);
    ASSERT_LE(read_ns, after_ns + 2000);
  }
}

// The loop's period is a power of two, as the slots' width is.
TEST(ProfileTimeline, SamplesALoopFairlyInBoundedMemory) {
  constexpr std::int64_t period_ns = 1 << 20;
  Timeline timeline(2048);
  timeline.begin(0);
  for (std::int64_t step = 0; step < 100'000; ++step) {
    timeline.advance(step * period_ns + period_ns / 4 * 3, {State::computing});
    timeline.advance((step + 1) * period_ns, {State::idle});
  }
  const std::vector<Slot> slots = timeline.slots();
  ASSERT_LE(slots.size(), 2048U);
  double idle = 0, mpi_ns = 0;
  for (const Slot &slot : slots) {
    idle += slot.sample.state == State::idle ? 1 : 0;
    mpi_ns += slot.mpi_ns;
  }
  EXPECT_NEAR(idle / slots.size(), 0.25, 0.04);
  EXPECT_EQ(timeline.mpi_ns(), 100'000 * period_ns / 4);
  EXPECT_NEAR(mpi_ns / timeline.mpi_ns(), 1, 1e-5);
}

// A rank that computes for a part of each of 100 steps, and then waits for its peer.
RankData rank_that_needs(weft_peer peer, std::int64_t computing_ns, std::int64_t step_ns) {
  constexpr std::int64_t steps = 100;
  Timeline timeline(256);
  timeline.begin(0);
  for (std::int64_t step = 0; step < steps; ++step) {
    timeline.advance(step * step_ns + computing_ns, {State::computing});
    timeline.advance((step + 1) * step_ns, {State::idle, 0, peer});
  }
  Snapshot snapshot{.totals = {.is_final = true,
                               .level = timeline.level(),
                               .end_ns = steps * step_ns,
                               .computing_ns = steps * computing_ns,
                               .mpi_ns = timeline.mpi_ns()},
                    .slots = timeline.slots()};
  snapshot.sites.push_back(
      {.call = snapshot.add_text("MPI_Barrier"),
       .family = Family::collective,
       .totals = {.calls = steps, .time_ns = timeline.mpi_ns(), .idle_ns = timeline.mpi_ns()}});
  return {std::make_shared<Snapshot>(Snapshot::decode(snapshot.encode()))};
}

TEST(ProfileVerdict, FollowsAChainOf4096RanksToTheStraggler) {
  constexpr weft_peer size = 4096, straggler = 3000;
  std::vector<RankData> ranks;
  for (weft_peer rank = 0; rank < size; ++rank)
    ranks.push_back(rank_that_needs((rank + 1) % size, (rank == straggler ? 10 : 4) * millisecond,
                                    10 * millisecond));
  const Profile profile(ranks);
  const Verdict verdict(profile);
  ASSERT_EQ(verdict.findings.size(), 1U);
  EXPECT_STREQ(verdict.findings[0].cause, "straggler");
  EXPECT_EQ(verdict.findings[0].rank, straggler);
  EXPECT_NEAR(profile.ranks[straggler].awaited, 0.6 * (size - 1), 1e-3);
  EXPECT_EQ(profile.traffic.size(), 256U);
}

TEST(ProfileVerdict, RanksThatNeedEachOtherAndThenGoOnWereInTransfer) {
  const std::vector ranks{rank_that_needs(1, millisecond, 10 * millisecond),
                          rank_that_needs(0, millisecond, 10 * millisecond)};
  const Profile profile(ranks);
  EXPECT_EQ(profile.times.waiting, 0);
  EXPECT_NEAR(profile.times.transfer, 1.8, 1e-9);
  EXPECT_TRUE(Verdict(profile).findings.empty());
}

TEST(ProfileTrace, TakesOutTheDriftOfAHostsClock) {
  std::vector ranks{rank_that_needs(1, millisecond, 10 * millisecond),
                    rank_that_needs(0, millisecond, 10 * millisecond)};
  Snapshot drifting = *ranks[1].latest;
  drifting.totals.host = 1;
  drifting.totals.drift_ns = 4 * millisecond; // In a second.
  drifting.open_calls = {{.time_ns = 500 * millisecond, .duration_or_order = 250 * millisecond}};
  ranks[1].latest = std::make_shared<Snapshot>(drifting);
  const Profile profile(ranks);
  std::ostringstream text;
  ASSERT_TRUE(TraceFile(profile, 1 << 20).write(text, [] { return false; }));
  EXPECT_NE(text.str().find(R"("ts":498000.000,"dur":249000.000)"), std::string::npos)
      << text.str();
}

} // namespace
} // namespace weft::profile
