// The protocols of fault tolerance, among simulated processes. A run is a seeded order of steps,
// each the delivery of one message, the start of one call or the detection of one death. It is
// repeated with a death at each of its steps, and with further deaths after that.
//
// Only a watcher finds a death by itself, as in a real job. Messages between two processes keep
// their order, and a dying process loses any number of its last ones.
#include "framework/failures/agreements.hpp"
#include "framework/failures/news.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <deque>
#include <numeric>
#include <random>
#include <variant>

namespace weft::failures {
namespace {

struct AgreementMessage {
  Agreements::Kind kind;
  Agreements::Id id;
  Ballot ballot;
};

struct Message {
  std::variant<Item, AgreementMessage> content;
  int depth; // The length of the longest chain of messages that has led to it.
};

const Item revocation{Item::Kind::revocation, 7, 7};

class World;

// It revokes if it is the revoker, and then makes some agreements. The last is on the survivors of
// the one before, as on a shrunken communicator.
struct Process final : Agreements::Network {
  Process(World &world, weft_peer self) : world(world), self(self) {}
  bool has_failed(weft_peer peer) const override { return known_dead.contains(peer); }
  void send(weft_peer to, Agreements::Kind kind, Agreements::Id id, const Ballot &ballot) override;
  void hear(const Item &item);
  bool can_call() const;
  void call();
  std::vector<weft_peer> neighbours() const;

  World &world;
  weft_peer self;
  bool is_dead = false, is_to_revoke = false;
  int depth = 0;
  std::set<weft_peer> known_dead;
  News news;
  Agreements agreements{*this};
  std::size_t started = 0;
  std::map<std::size_t, Ballot> decisions;
  std::vector<weft_peer> shrunken;
};

class World {
public:
  static constexpr std::size_t on_whole = 3; // The first two may overlap.

  World(int size, unsigned seed) : everyone(size), random_(seed) {
    std::iota(everyone.begin(), everyone.end(), 0);
    for (const weft_peer rank : everyone) processes.emplace_back(*this, rank);
  }

  int pick(std::size_t count) { return static_cast<int>(random_() % count); }

  void post(Process &from, weft_peer to, std::variant<Item, AgreementMessage> content) {
    links_[{from.self, to}].push_back({std::move(content), from.depth + 1});
    ++messages;
  }

  void kill(weft_peer rank) {
    processes[rank].is_dead = true;
    for (auto &[ends, queue] : links_)
      if (ends.first == rank) queue.resize(pick(queue.size() + 1));
    std::erase_if(links_, [](const auto &link) { return link.second.empty(); });
  }

  // Returns false when nothing is left to happen.
  bool step() {
    std::vector<std::function<void()>> possible;
    for (const auto &link : links_)
      possible.emplace_back([this, ends = link.first] { deliver(ends); });
    for (Process &process : processes) {
      if (process.is_dead) continue;
      if (process.can_call()) possible.emplace_back([&process] { process.call(); });
      for (const weft_peer watched : process.neighbours())
        if (processes[watched].is_dead)
          possible.emplace_back([&process, watched] {
            process.hear({Item::Kind::death, static_cast<std::uint64_t>(watched)});
          });
    }
    if (!possible.empty()) possible[pick(possible.size())]();
    return !possible.empty();
  }

  // Delivers messages in the order of their depth, so that a depth counts steps of equal time.
  void deliver_in_rounds() {
    for (int round = 0; !links_.empty(); ++round)
      for (const auto &[ends, queue] : std::map(links_))
        for (const Message &message : queue)
          if (message.depth <= round) deliver(ends);
  }

  std::vector<weft_peer> everyone;
  std::deque<Process> processes;
  std::size_t messages = 0;

private:
  void deliver(std::pair<weft_peer, weft_peer> ends) {
    std::deque<Message> &queue = links_.at(ends);
    const Message message = std::move(queue.front());
    queue.pop_front();
    if (queue.empty()) links_.erase(ends);
    Process &receiver = processes[ends.second];
    if (receiver.is_dead || receiver.has_failed(ends.first)) return;
    const Item *item = std::get_if<Item>(&message.content);
    if (item != nullptr && receiver.news.contains(*item)) return;
    receiver.depth = std::max(receiver.depth, message.depth);
    if (item != nullptr) return receiver.hear(*item);
    const auto &[kind, id, ballot] = std::get<AgreementMessage>(message.content);
    receiver.agreements.receive(ends.first, kind, id, ballot);
  }

  std::mt19937 random_;
  std::map<std::pair<weft_peer, weft_peer>, std::deque<Message>> links_;
};

void Process::send(weft_peer to, Agreements::Kind kind, Agreements::Id id, const Ballot &ballot) {
  world.post(*this, to, AgreementMessage{kind, id, ballot});
}

std::vector<weft_peer> Process::neighbours() const {
  return neighbours_of(self, static_cast<int>(world.everyone.size()),
                       [this](weft_peer peer) { return has_failed(peer); });
}

void Process::hear(const Item &item) {
  if (!news.add(item)) return;
  if (item.kind == Item::Kind::death) known_dead.insert(static_cast<weft_peer>(item.first));
  for (const weft_peer peer : neighbours())
    for (const Item &untold : news.take_untold(peer)) world.post(*this, peer, untold);
  agreements.on_failure();
}

bool Process::can_call() const {
  return is_to_revoke ||
         (started <= World::on_whole && (started < 2 || decisions.size() == started));
}

// Each process clears its own bit, so a decision shows whose ballots it holds.
void Process::call() {
  if (std::exchange(is_to_revoke, false)) return hear(revocation);
  const std::size_t number = started++;
  const Ballot own{.bits = ~(std::uint64_t{1} << (self % 64)), .greatest = 100 * number + self};
  const auto keep = [this, number](const Ballot &decision) {
    EXPECT_TRUE(decisions.try_emplace(number, decision).second) << "it has decided twice";
  };
  if (number < World::on_whole) {
    agreements.start(1, world.everyone, self, own, keep);
    return;
  }
  for (const weft_peer peer : world.everyone)
    if (!decisions.at(number - 1).failed.contains(peer)) shrunken.push_back(peer);
  const auto rank = static_cast<int>(std::ranges::find(shrunken, self) - shrunken.begin());
  agreements.start(2, shrunken, rank, own, keep);
}

void check_decision(const World &world, std::span<const weft_peer> members,
                    const Ballot &decision) {
  for (int rank = 0; rank < std::ssize(members); ++rank) {
    const bool is_named = decision.failed.contains(rank);
    ASSERT_TRUE(!is_named || world.processes[members[rank]].is_dead) << "a live rank is named dead";
    ASSERT_TRUE(is_named || (decision.bits >> members[rank] & 1U) == 0) << "a ballot is missing";
  }
}

void check_survivors(const World &world) {
  const auto first = std::ranges::find(world.processes, false, &Process::is_dead);
  const auto deaths = std::ranges::count(world.processes, true, &Process::is_dead);
  for (const Process &process : world.processes) {
    if (process.is_dead) continue;
    ASSERT_EQ(process.decisions.size(), World::on_whole + 1) << "rank " << process.self << " hangs";
    ASSERT_TRUE(process.decisions == first->decisions) << "rank " << process.self << " disagrees";
    ASSERT_EQ(std::ssize(process.known_dead), deaths);
    ASSERT_EQ(process.news.contains(revocation), first->news.contains(revocation));
  }
  if (first == world.processes.end()) return;
  for (const auto &[number, decision] : first->decisions)
    check_decision(world, number < World::on_whole ? world.everyone : first->shrunken, decision);
}

// Kills the victim before that step, and then more ranks, soon and mostly low ones, since those are
// the inner nodes. Returns whether the run has been that long.
bool run_with_death(int size, unsigned seed, int fatal_step, weft_peer victim, int further_deaths) {
  World world(size, seed);
  Process &revoker = world.processes[world.pick(size)];
  revoker.is_to_revoke = true;
  int step = 0;
  while (step < fatal_step && world.step()) ++step;
  world.kill(victim);
  for (; further_deaths > 0; --further_deaths) {
    for (int pause = world.pick(4 * static_cast<std::size_t>(size)); pause > 0; --pause)
      world.step();
    world.kill(std::min(world.pick(size), world.pick(size)));
  }
  while (world.step()) continue;
  check_survivors(world);
  EXPECT_TRUE(revoker.is_dead || revoker.news.contains(revocation));
  return step == fatal_step;
}

// FAILURE_SEEDS asks for more.
unsigned seed_count() {
  const char *asked = std::getenv("FAILURE_SEEDS");
  return asked != nullptr ? std::strtoul(asked, nullptr, 10) : 1;
}

void run_with_death_at_every_step(std::initializer_list<int> sizes, bool has_further_deaths) {
  std::size_t runs = 0;
  for (unsigned seed = 0; seed < seed_count(); ++seed)
    for (const int size : sizes)
      for (weft_peer victim = 0; victim < size; ++victim)
        for (int step = 0;; ++step) {
          const int further = has_further_deaths ? 1 + step % (size - 1) : 0;
          const bool goes_on = run_with_death(size, 1000 * seed + victim, step, victim, further);
          ++runs;
          ASSERT_FALSE(testing::Test::HasFailure())
              << size << " ranks, seed " << seed << ", rank " << victim << " dies at step " << step;
          if (!goes_on) break;
        }
  testing::Test::RecordProperty("runs", static_cast<int>(runs));
}

TEST(Failures, SurvivorsAgreeWhoeverDiesAtWhicheverStep) {
  run_with_death_at_every_step({1, 2, 3, 4, 7}, false);
}

TEST(Failures, SurvivorsAgreeIfMoreDieDuringTheRecovery) {
  run_with_death_at_every_step({3, 5, 9}, true);
}

int deepest(const World &world) {
  return std::ranges::max_element(world.processes, {}, &Process::depth)->depth;
}

TEST(Failures, AgreementTakesLogarithmicStepsAndTwoMessagesARank) {
  for (const unsigned size : {2U, 16U, 100U, 1024U}) {
    World world(static_cast<int>(size), 1);
    for (Process &process : world.processes) process.call();
    world.deliver_in_rounds();
    for (const Process &process : world.processes) ASSERT_EQ(process.decisions.size(), 1U);
    EXPECT_LE(deepest(world), 2 * (std::bit_width(size) - 1));
    EXPECT_EQ(world.messages, 2 * (size - 1));
  }
}

TEST(Failures, RevocationTakesLogarithmicSteps) {
  for (const unsigned size : {2U, 16U, 100U, 1024U}) {
    World world(static_cast<int>(size), 1);
    world.processes.back().hear(revocation);
    world.deliver_in_rounds();
    for (const Process &process : world.processes) ASSERT_TRUE(process.news.contains(revocation));
    EXPECT_LE(deepest(world), std::bit_width(size));
  }
}

TEST(Failures, OldDecisionsAreForgotten) {
  World world(5, 1);
  for (int round = 0; round < 100; ++round) {
    for (Process &process : world.processes)
      process.agreements.start(1, world.everyone, process.self, {}, [](const Ballot &) {});
    world.deliver_in_rounds();
  }
  for (const Process &process : world.processes) EXPECT_EQ(process.agreements.kept_count(), 1U);
}

TEST(Failures, DeathIsAcknowledgedOnlyIfAllHaveDoneSo) {
  Ballot ballot{.failed = {{1, true}, {2, true}, {3, true}}};
  ballot.merge({.failed = {{1, true}, {2, false}, {4, true}}});
  EXPECT_EQ(ballot.failed, (std::map<int, bool>{{1, true}, {2, false}, {3, false}, {4, false}}));
}

} // namespace
} // namespace weft::failures
