#include "tools/status_client/deadlock.hpp"

#include "framework/status/words.hpp"
#include "tools/status_client/absences.hpp"

#include <fmt/core.h>

namespace weft::status {
namespace {

// A wait for an answer is never stuck, because the peer's program need make no call to send it.
bool is_stuck(const WaitInfo &wait) {
  constexpr std::int64_t long_ns = 1'000'000'000;
  const auto is_answer = [](const Need &need) { return need.context.purpose == Purpose::answer; };
  return wait.explained && wait.duration_ns >= long_ns &&
         std::ranges::none_of(wait.needs.shown(), is_answer);
}

bool is_stuck(const Reply &reply) {
  if (!reply.snapshot || !reply.snapshot->every_thread_waits) return false;
  // A send that waits for room in a transport is in flight.
  return std::ranges::all_of(reply.snapshot->waits.shown(),
                             [](const WaitInfo &wait) { return is_stuck(wait); }) &&
         std::ranges::all_of(reply.snapshot->outflows.shown(),
                             [](const Outflow &flow) { return flow.throttled; });
}

bool only_tests(std::string_view call) {
  return call.starts_with("MPI_Test") || call == "MPI_Iprobe" || call == "MPI_Improbe";
}

const WaitInfo &first_wait(const Snapshot &snapshot) { return snapshot.waits.shown().front(); }

// Follows the chain of who waits for whom, until it forms a cycle or reaches a rank that has
// finished.
std::vector<weft_peer> find_cycle(const std::vector<Snapshot> &ranks) {
  const auto start = std::ranges::find_if(
      ranks, [](const Snapshot &rank) { return first_wait(rank).needs.total() != 0; });
  if (start == ranks.end()) return {};
  std::vector<weft_peer> path{start->rank};
  for (;;) {
    const auto needs = first_wait(ranks[path.back()]).needs.shown();
    if (needs.empty()) return path;
    const weft_peer next = needs[0].peer != anyone
                               ? needs[0].peer
                               : (path.back() + 1) % static_cast<weft_peer>(ranks.size());
    if (const auto again = std::find(path.begin(), path.end(), next); again != path.end())
      return {again, path.end()};
    path.push_back(next);
  }
}

} // namespace

Stall &Stall::operator+=(const Stall &other) {
  ranks += other.ranks;
  in_flight += other.in_flight;
  activity += other.activity;
  return *this;
}

std::optional<Stall> stall_of(std::span<const Reply> replies) {
  if (replies.empty()) return std::nullopt;
  Stall stall;
  for (const Reply &reply : replies) {
    if (!is_stuck(reply)) return std::nullopt;
    const Snapshot &rank = *reply.snapshot;
    stall += {1, rank.records_sent - rank.records_received, rank.records_sent + rank.busy_polls};
    for (const WaitInfo &wait : rank.waits.shown()) stall.activity += wait.number;
  }
  return stall;
}

std::string deadlock_in_words(std::span<const Reply> replies) {
  std::vector<Snapshot> ranks;
  for (const Reply &reply : replies) ranks.push_back(reply.snapshot.value());
  const std::vector<weft_peer> cycle = find_cycle(ranks);
  if (cycle.empty()) return "";

  constexpr std::size_t most_shown = 16;
  bool any_polls = false;
  std::string text = "deadlock: every rank is blocked, and no message is in flight";
  for (const weft_peer rank : std::span(cycle).first(std::min(cycle.size(), most_shown)))
    for (const WaitInfo &wait : ranks[rank].waits.shown()) {
      text += fmt::format("\n  rank {} {}", rank, in_words(wait));
      any_polls |= only_tests(wait.call.view());
    }
  if (any_polls)
    text +=
        "\n  If a loop of tests has a time-out of its own, set tool_check_polling_limit above it.";
  if (ranks.size() > std::min(cycle.size(), most_shown))
    text += "\n  (weft_status shows all ranks)";
  std::size_t hints = 0;
  for (const std::string &absence : absences(ranks))
    if (++hints <= most_shown) text += "\n  " + absence;
  for (const Snapshot &rank : ranks)
    if (const std::string miss = near_miss(rank); !miss.empty() && ++hints <= most_shown)
      text += fmt::format("\n  near miss: rank {} {}", rank.rank, miss);
  for (const Snapshot &rank : ranks)
    for (const Remark &remark : rank.remarks.shown())
      if (++hints <= most_shown) text += fmt::format("\n  rank {} {}", rank.rank, in_words(remark));
  return text;
}

} // namespace weft::status
