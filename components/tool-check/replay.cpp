#include "replay.hpp"

#include <weft/peers.h>

#include <fmt/core.h>

namespace weft::check {

Replay::Replay(Findings &findings) : findings_(findings), ranks_(weft_peer_count()) {}

void Replay::add(Start operation, Needs needs) {
  Rank &rank = ranks_[operation.rank];
  if (rank.ignored.erase(operation.position) != 0) return;
  rank.needs.emplace(operation.position, std::move(needs));
  advance(operation.rank);
}

void Replay::add(weft_peer rank, const Completed &completed) {
  if (!completed.has_waited || ranks_[rank].is_exempt)
    return ignore(ranks_[rank], completed.operation);
  ranks_[rank].waits.push_back(completed);
  advance(rank);
}

void Replay::finish() {
  is_finishing_ = true;
  for (weft_peer rank = 0; rank < std::ssize(ranks_); ++rank) advance(rank);
}

void Replay::ignore(Rank &rank, Position operation) {
  if (rank.needs.erase(operation) == 0) rank.ignored.insert(operation);
}

// A rank that gets further may let others go on, and so on.
void Replay::advance(weft_peer first) {
  for (std::vector<weft_peer> due{first}; !due.empty();) {
    const weft_peer self = due.back();
    due.pop_back();
    Rank &rank = ranks_[self];
    while (rank.blocked_by == nobody && !rank.waits.empty() && can_pass_first_wait(self)) {
      ignore(rank, rank.waits.front().operation);
      rank.waits.pop_front();
      rank.needs_met = 0;
      for (const weft_peer blocked : rank.blocks) {
        ranks_[blocked].blocked_by = nobody;
        due.push_back(blocked);
      }
      rank.blocks.clear();
    }
  }
}

bool Replay::can_pass_first_wait(weft_peer self) {
  // The partner of a message that is never received does not come, and memory must stay bounded.
  constexpr std::size_t most_waits = 1 << 18;
  Rank &rank = ranks_[self];
  const auto found = rank.needs.find(rank.waits.front().operation);
  if (found == rank.needs.end()) return is_finishing_ || rank.waits.size() > most_waits;
  const auto &starts = found->second.starts;
  while (starts && rank.needs_met < starts->size() && has_reached((*starts)[rank.needs_met]))
    ++rank.needs_met;
  if (!starts || rank.needs_met == starts->size()) return true;

  rank.blocked_by = (*starts)[rank.needs_met].rank;
  weft_peer last = rank.blocked_by;
  while (last != nobody && last != self) last = ranks_[last].blocked_by;
  if (last == nobody) {
    ranks_[rank.blocked_by].blocks.push_back(self);
    return false;
  }
  report_cycle(self);
  rank.blocked_by = nobody;
  return true;
}

void Replay::report_cycle(weft_peer from) {
  constexpr std::size_t most_shown = 6;
  std::vector<Party> parties;
  bool has_send = false, has_collective = false;
  weft_peer self = from;
  do {
    const Rank &rank = ranks_[self];
    const Completed &wait = rank.waits.front();
    const Needs &needs = rank.needs.at(wait.operation);
    has_send |= needs.role == Needs::Role::send;
    has_collective |= needs.role == Needs::Role::collective;
    const char *action = needs.role == Needs::Role::send      ? "to receive"
                         : needs.role == Needs::Role::receive ? "to send"
                                                              : "to take part";
    if (parties.size() < most_shown) {
      if (needs.started_by != wait.call)
        parties.push_back({self, needs.started_by, "makes the request"});
      parties.push_back(
          {self, wait.call, fmt::format("would wait for rank {} {}", rank.blocked_by, action)});
    }
    self = rank.blocked_by;
  } while (self != from);
  // Receives alone form a cycle only where the replay has gone past an earlier one.
  if (has_send || has_collective)
    findings_.add(Check::needs_buffering,
                  has_send
                      ? "the program works only because a send is buffered"
                      : "the program works only because a collective does not wait for all ranks",
                  parties);
}

} // namespace weft::check
