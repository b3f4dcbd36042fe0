// Random programs on the real pml. WEFT_SEED=N replays one run.
#include "world.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>

namespace weft::simulation {
namespace {

// Windows of a few messages make every run meet flow control. With no trickle, a run can only end
// if the rules explain each of its stalls.
constexpr pml::Settings tight{.window = 2048,
                              .peer_window = 4096,
                              .budget = 8192,
                              .limit = 1U << 30U,
                              .trickle_per_second = 0,
                              .lead_limit = 10'000};

template <class Scenario>
void for_seeds(unsigned count, Scenario scenario, pml::Settings settings = tight, int fewest = 2) {
  const char *replay = std::getenv("WEFT_SEED");
  const unsigned first = replay != nullptr ? std::stoul(replay) : 1;
  for (unsigned seed = first; seed < first + (replay != nullptr ? 1 : count); ++seed) {
    SCOPED_TRACE("replay with WEFT_SEED=" + std::to_string(seed));
    World world(seed, fewest + static_cast<int>(seed % 5), settings);
    ASSERT_NO_THROW(scenario(world));
    if (testing::Test::HasFailure()) return;
  }
}

int size_of(const World &world) { return static_cast<int>(world.ranks.size()); }

std::size_t any_size(Schedule &schedule) {
  if (schedule.one_in(10)) return schedule.one_in(2) ? 0 : eager_limit;
  return schedule.one_in(8) ? schedule.between(eager_limit + 1, 12'000)
                            : schedule.below(eager_limit);
}

struct Plan {
  int from, to, tag;
  std::uint64_t context;
  std::size_t size;
};

std::vector<Plan> plan_messages(World &world, int count, int tag_count) {
  Schedule &schedule = world.schedule;
  const int context_count = schedule.one_in(3) ? 100 : 4;
  std::vector<Plan> plans(count);
  for (Plan &plan : plans)
    plan = {schedule.below(size_of(world)), schedule.below(size_of(world)),
            schedule.below(tag_count),
            static_cast<std::uint64_t>(schedule.between(1, context_count)), any_size(schedule)};
  return plans;
}

// Starts all its sends, then receives in a shuffled order, blocking or polling for each.
Program receive_in_any_order(Rank &rank, Schedule &schedule, std::vector<Plan> plans) {
  std::vector<Transfer *> started;
  for (const Plan &plan : plans)
    if (plan.from == rank.number)
      started.push_back(&rank.send(plan.to, plan.tag, plan.size, plan.context,
                                   schedule.one_in(10) ? WEFT_SEND_SYNCHRONOUS : WEFT_SEND));
  std::shuffle(plans.begin(), plans.end(), schedule.random);
  for (const Plan &plan : plans) {
    if (plan.to != rank.number) continue;
    if (schedule.one_in(30)) co_await rank.compute(schedule.below(2000) * microsecond);
    if (schedule.one_in(5)) co_await rank.wait(rank.probe(plan.from, plan.tag, plan.context));
    Transfer &receive = rank.receive(plan.from, plan.tag, plan.context);
    if (schedule.one_in(3))
      started.push_back(&receive);
    else
      co_await (schedule.one_in(10) ? rank.poll_for(receive) : rank.wait(receive));
  }
  for (Transfer *transfer : started) co_await rank.wait(*transfer);
}

TEST(Simulation, ReceivesInAnyOrderFindTheirMessages) {
  for_seeds(100, [](World &world) {
    const auto plans = plan_messages(world, 300, world.schedule.between(1, 60));
    world.run([&](Rank &rank) { return receive_in_any_order(rank, world.schedule, plans); });
  });
}

// Posts receives of every pattern amid its sends, cancels those left over, and drains the rest.
Program mix_wildcards(Rank &rank, Schedule &schedule, const std::vector<Plan> &plans) {
  std::vector<Transfer *> sends, receives;
  std::map<std::uint64_t, int> due;
  for (const Plan &plan : plans) {
    if (plan.from == rank.number)
      sends.push_back(&rank.send(plan.to, plan.tag, plan.size, plan.context));
    if (plan.to != rank.number) continue;
    ++due[plan.context];
    if (schedule.one_in(4)) co_await rank.compute(schedule.below(100) * microsecond);
    receives.push_back(&rank.receive(schedule.one_in(2) ? WEFT_ANY_SOURCE : plan.from,
                                     schedule.one_in(3) ? WEFT_ANY_TAG : plan.tag, plan.context));
  }
  std::shuffle(receives.begin(), receives.end(), schedule.random);
  for (Transfer *receive : receives) {
    rank.cancel(*receive);
    co_await rank.wait(*receive);
    if (receive->result != WEFT_CANCELLED) --due[receive->context->id];
  }
  for (const auto &entry : due)
    for (int left = entry.second; left > 0; --left)
      co_await rank.wait(rank.receive(WEFT_ANY_SOURCE, WEFT_ANY_TAG, entry.first));
  for (Transfer *send : sends) co_await rank.wait(*send);
}

TEST(Simulation, WildcardsAndCancelsAgreeWithTheReference) {
  for_seeds(100, [](World &world) {
    const auto plans = plan_messages(world, 400, world.schedule.between(1, 12));
    world.run([&](Rank &rank) { return mix_wildcards(rank, world.schedule, plans); });
  });
}

// With this eager limit and these sizes, most messages are pipelined or have a lead.
TEST(Simulation, FragmentsReachTheirReceivesWhetherThoseComeEarlyOrLate) {
  pml::Settings settings = tight;
  settings.lead_limit = 19'000;
  for (unsigned seed = 1; seed <= 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    World world(seed, std::vector(2 + seed % 3, settings), 16'000);
    auto plans = plan_messages(world, 100, world.schedule.between(1, 12));
    for (Plan &plan : plans) plan.size = world.schedule.between(11'000, 20'000);
    EXPECT_NO_THROW(world.run([&](Rank &rank) {
      return seed % 2 == 0 ? receive_in_any_order(rank, world.schedule, plans)
                           : mix_wildcards(rank, world.schedule, plans);
    }));
  }
}

// Follows one global order of blocking calls, in which a small message's receive may come long
// after its send: the program is unsafe, but runs wherever small messages are buffered.
Program count_on_buffering(Rank &rank, const std::vector<Plan> &plans, std::size_t batch) {
  for (std::size_t first = 0; first < plans.size(); first += batch) {
    const auto these = std::span(plans).subspan(first, std::min(batch, plans.size() - first));
    for (const Plan &plan : these)
      if (plan.from == rank.number)
        co_await rank.wait(rank.send(plan.to, plan.tag, plan.size % eager_limit, plan.context));
    for (auto plan = these.rbegin(); plan != these.rend(); ++plan)
      if (plan->to == rank.number)
        co_await rank.wait(rank.receive(plan->from, plan->tag, plan->context));
  }
}

TEST(Simulation, ProgramsThatCountOnBufferingRun) {
  for_seeds(100, [](World &world) {
    auto plans = plan_messages(world, 600, 3);
    if (world.schedule.one_in(2))
      for (Plan &plan : plans) plan.to = (plan.from + 1) % size_of(world);
    const std::size_t batch = world.schedule.between(50, 600);
    world.run([&](Rank &rank) { return count_on_buffering(rank, plans, batch); });
  });
}

TEST(Simulation, RanksNeedNotAgreeOnTheirWindows) {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    SCOPED_TRACE(seed);
    std::vector settings(3, tight);
    settings[1].window = settings[1].peer_window = 1024;
    settings[2].window *= 16;
    settings[2].peer_window *= 64;
    World world(seed, settings);
    const auto plans = plan_messages(world, 600, 3);
    ASSERT_NO_THROW(world.run([&](Rank &rank) {
      return seed % 2 == 0 ? count_on_buffering(rank, plans, 300)
                           : receive_in_any_order(rank, world.schedule, plans);
    }));
  }
}

// Rank 1 sends more than its own idea of the peer's window, all of which is received at once. Then
// it makes a small send while rank 0 computes.
Program send_after_a_burst(Rank &rank, bool &was_eager) {
  for (int index = 0; index < 40; ++index) {
    co_await rank.wait(rank.number == 0 ? rank.receive(1, 0) : rank.send(0, 0, 200));
    co_await rank.wait(rank.number == 1 ? rank.receive(0, 0) : rank.send(1, 0, 0));
  }
  if (rank.number == 0) co_await rank.compute(10 * millisecond);
  Transfer &last = rank.number == 0 ? rank.receive(1, 0) : rank.send(0, 0, 8);
  if (rank.number == 1) was_eager = last.result == WEFT_OK;
  co_await rank.wait(last);
}

TEST(Simulation, ASenderWithTheSmallerPeerWindowLearnsOfTheLarger) {
  std::vector settings(2, tight);
  settings[0].peer_window *= 64;
  World world(1, settings);
  world.schedule.refuses_at_random = false;
  world.schedule.link_capacity = 40;
  bool was_eager = false;
  world.run([&](Rank &rank) { return send_after_a_burst(rank, was_eager); });
  EXPECT_TRUE(was_eager);
}

// Rank 0 waits for rank 1, which is late, while the others flood it.
Program flood(Rank &rank, int size, int count, std::int64_t lateness_ns, bool blocking,
              int context_count = 1) {
  if (rank.number == 0) {
    co_await rank.wait(rank.receive(1, 0));
    rank.marked_peak_bytes = rank.peak_held_bytes;
    for (int index = 0; index < count; ++index)
      for (int from = 2; from < size; ++from)
        co_await rank.wait(rank.receive(from, 0, 1 + index % context_count));
  } else if (rank.number == 1) {
    co_await rank.compute(lateness_ns);
    co_await rank.wait(rank.send(0, 0, 0));
  } else {
    std::vector<Transfer *> sends;
    for (int index = 0; index < count; ++index) {
      sends.push_back(&rank.send(0, 0, 200, 1 + index % context_count));
      if (blocking) co_await rank.wait(*sends.back());
    }
    for (Transfer *send : sends) co_await rank.wait(*send);
  }
}

TEST(Simulation, AFloodStaysWithinWindowsAndBudget) {
  const auto scenario = [](World &world) {
    const bool blocking = world.schedule.one_in(2);
    const int size = size_of(world);
    world.run([&](Rank &rank) { return flood(rank, size, 200, 50 * millisecond, blocking); });
    // A receive that names a sender whose link is slow may lend it a first overdraft.
    const std::uint64_t first_overdraft = 64 * pml::descriptor_cost;
    EXPECT_LE(world.ranks[0].peak_held_bytes,
              (size - 2) * (tight.window + first_overdraft) + tight.budget);
  };
  for_seeds(40, scenario, tight, 3);
}

TEST(Simulation, AFloodOverManyContextsStaysWithinThePeersWindow) {
  const auto scenario = [](World &world) {
    constexpr int count = 600, context_count = 50;
    const bool blocking = world.schedule.one_in(2);
    const int size = size_of(world);
    world.run([&](Rank &rank) {
      return flood(rank, size, count, 20 * millisecond, blocking, context_count);
    });
    // Each stream may have one descriptor beyond the window. The streams' own windows would admit
    // more.
    const std::uint64_t descriptors = context_count * pml::descriptor_cost;
    const std::uint64_t last_message = pml::descriptor_cost + eager_limit;
    EXPECT_LE(world.ranks[0].marked_peak_bytes,
              (size - 2) * (tight.peer_window + last_message + descriptors));
  };
  for_seeds(30, scenario, tight, 3);
}

TEST(Simulation, TheTrickleStopsAtTheLimitAndNamesTheFlooder) {
  pml::Settings settings = tight;
  settings.limit = 20'000;
  settings.trickle_per_second = 100'000;
  World world(1, 3, settings);
  world.run([](Rank &rank) { return flood(rank, 3, 500, 1500 * millisecond, true); });
  EXPECT_GE(world.ranks[0].peak_held_bytes, settings.limit);
  EXPECT_LE(world.ranks[0].peak_held_bytes, settings.limit + settings.window + settings.budget);
  ASSERT_EQ(world.ranks[0].warnings.size(), 1U);
  EXPECT_TRUE(world.ranks[0].warnings[0].starts_with("rank 2 floods rank 0"));
}

TEST(Simulation, AHugeMessageCannotPassForADeferredOne) {
  World world(1, 2, tight);
  pml::wire::RequestToSend request{.size = UINT64_MAX / 4};
  world.ranks[0].forge(1, request);
  request.deferred = 1;
  EXPECT_THROW(world.ranks[0].forge(1, request), std::logic_error);
}

TEST(Simulation, NoMessageMayComeAmidTheFragmentsOfAnother) {
  World world(1, 2, tight);
  world.ranks[0].forge(1, pml::wire::PipelinedEnvelope{.size = 5000});
  EXPECT_THROW(world.ranks[0].forge(1, pml::wire::PipelinedEnvelope{.size = 5000}),
               std::logic_error);
}

TEST(Simulation, AFragmentMustHaveBeenAnnounced) {
  World world(1, 2, tight);
  EXPECT_THROW(world.ranks[0].forge(1, pml::wire::Fragment{}), std::logic_error);
}

enum class Way { wait, test_loop, probe, probe_loop, either, window };
constexpr int way_count = 6;
constexpr std::uint64_t window_context = 1000;

// A token goes from rank 1 through some of the others to rank 0, which then releases the rest. But
// first rank 1 floods rank 0, which receives nothing until it has the token.
struct Relay {
  struct Role {
    int from = 0;
    std::vector<int> to;
    Way way = Way::wait;
    bool names_source = false;
    bool flag = false; // In its window.
  };
  static constexpr int count = 300, token_tag = 1, unused_tag = 2;

  explicit Relay(World &world)
      : roles(world.ranks.size()), context_count(world.schedule.one_in(2) ? 1 : 30) {
    Schedule &schedule = world.schedule;
    const int carriers = std::min(schedule.below(4), size_of(world) - 2);
    int holder = 1;
    for (int rank = 2; rank < 2 + carriers; ++rank) pass(std::exchange(holder, rank), rank);
    pass(holder, 0);
    for (int rank = 2 + carriers; rank < size_of(world); ++rank) pass(0, rank);
    for (Role &role : roles) {
      role.way = static_cast<Way>(schedule.below(way_count));
      role.names_source = schedule.one_in(2);
    }
  }
  void pass(int from, int to) {
    roles[from].to.push_back(to);
    roles[to].from = from;
  }

  std::vector<Role> roles;
  int context_count;
};

Program relay_after_flood(Rank &rank, Relay &relay) {
  const Relay::Role &role = relay.roles[rank.number];
  const int source = role.names_source ? role.from : WEFT_ANY_SOURCE;
  if (rank.number == 1) {
    for (int index = 0; index < Relay::count; ++index)
      co_await rank.wait(rank.send(0, 0, 200, 2 + index % relay.context_count));
  } else if (role.way == Way::window) {
    co_await rank.poll_window(role.flag, window_context);
  } else if (role.way == Way::either) {
    Transfer &never = rank.receive(source, Relay::unused_tag);
    co_await rank.wait_for_either(never, rank.receive(source, Relay::token_tag));
    rank.cancel(never);
  } else {
    if (role.way == Way::probe) co_await rank.wait(rank.probe(source, Relay::token_tag));
    if (role.way == Way::probe_loop) co_await rank.poll_for(rank.probe(source, Relay::token_tag));
    Transfer &token = rank.receive(source, Relay::token_tag);
    co_await (role.way == Way::test_loop ? rank.poll_for(token) : rank.wait(token));
  }
  for (const int to : role.to) {
    if (relay.roles[to].way == Way::window)
      relay.roles[to].flag = true;
    else
      co_await rank.wait(rank.send(to, Relay::token_tag, 0));
  }
  for (int index = 0; index < Relay::count && rank.number == 0; ++index)
    co_await rank.wait(rank.receive(1, 0, 2 + index % relay.context_count));
}

void run_relay(World &world) {
  Relay relay(world);
  // Communicators and windows are made by all their members.
  for (Rank &rank : world.ranks) {
    rank.open(1);
    rank.open(window_context);
  }
  world.run([&](Rank &rank) { return relay_after_flood(rank, relay); });
}

TEST(Simulation, BufferingIsLentToEveryWayOfWaiting) { for_seeds(150, run_relay); }

TEST(Simulation, BufferingIsLentInJobsOfOverSixtyFourRanks) { for_seeds(6, run_relay, tight, 65); }

// Rank 0 waits for anyone to say "done", which rank 1 does after a flood; the rest have ended.
Program flood_then_say_done(Rank &rank) {
  constexpr int count = 300, done = 1;
  if (rank.number == 0) co_await rank.wait(rank.receive(WEFT_ANY_SOURCE, done));
  for (int index = 0; index < count && rank.number < 2; ++index)
    co_await rank.wait(rank.number == 0 ? rank.receive(1, 0) : rank.send(0, 0, 200));
  if (rank.number == 1) co_await rank.wait(rank.send(0, done, 0));
}

TEST(Simulation, AWildcardThatOnlyTheFlooderCanSatisfyGetsAnOverdraft) {
  for_seeds(20, [](World &world) { world.run(flood_then_say_done); });
  for_seeds(
      2, [](World &world) { world.run(flood_then_say_done); }, tight, 130);
}

constexpr int messages_each = 4;

Program serve_senders(Rank &rank, Schedule &schedule, int size, std::vector<int> &served) {
  std::vector<Transfer *> transfers;
  if (rank.number != 0) {
    co_await rank.compute(millisecond);
    for (int index = 0; index < messages_each; ++index)
      transfers.push_back(&rank.send(0, 7, any_size(schedule)));
  } else {
    const bool posted_ahead = schedule.one_in(2);
    const int tag = schedule.one_in(2) ? 7 : WEFT_ANY_TAG;
    if (!posted_ahead) co_await rank.compute(5 * millisecond);
    for (int index = 0; index < (size - 1) * messages_each; ++index) {
      if (posted_ahead || schedule.one_in(2)) {
        transfers.push_back(&rank.receive(WEFT_ANY_SOURCE, tag));
        continue;
      }
      Transfer &probe = rank.probe(WEFT_ANY_SOURCE, tag);
      co_await rank.wait(probe);
      transfers.push_back(&rank.receive(probe.matched_rank, probe.matched_tag));
    }
    co_await rank.compute(5 * millisecond);
  }
  for (Transfer *transfer : transfers) {
    co_await rank.wait(*transfer);
    if (rank.number == 0) served.push_back(transfer->matched_rank);
  }
}

TEST(Simulation, WildcardServesEachWaitingSenderInTurn) {
  const auto scenario = [](World &world) {
    world.schedule.link_capacity = 30 * messages_each; // All sends leave at once.
    world.schedule.refuses_at_random = false;
    const int senders = size_of(world) - 1;
    std::vector<int> served;
    world.run([&](Rank &rank) { return serve_senders(rank, world.schedule, senders + 1, served); });
    for (auto round = served.begin(); round != served.end(); round += senders)
      EXPECT_TRUE(std::is_permutation(round, round + senders, world.peers.begin() + 1));
  };
  for_seeds(60, scenario, tight, 3);
}

} // namespace
} // namespace weft::simulation
