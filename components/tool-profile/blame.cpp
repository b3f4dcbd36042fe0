#include "blame.hpp"

#include <algorithm>

namespace weft::profile {
namespace {

// The state of all ranks at the instant of one slot.
class Instant {
public:
  struct Outcome {
    enum class Kind : std::uint8_t { unknown, on_path, waiting, transfer, deadlock } kind{};
    weft_peer awaited = anyone;
  };
  using enum Outcome::Kind;

  Instant(std::span<const RankData> ranks, const AlignedSlots &slots, std::size_t slot)
      : ranks_(ranks), time_ns_(instant_of(slots.level, slot)), outcomes_(ranks.size()) {
    for (const std::vector<Slot> &of_rank : slots.of_rank)
      samples_.push_back(slot < of_rank.size() ? of_rank[slot].sample : Sample{});
    const auto computes = [](const Sample &sample) { return sample.state == State::computing; };
    if (std::ranges::count_if(samples_, computes) == 1)
      only_rank_computing_ =
          static_cast<weft_peer>(std::ranges::find_if(samples_, computes) - samples_.begin());
  }

  const Sample &sample_of(weft_peer rank) const { return samples_[rank]; }

  // For an idle rank. Each rank is visited once, however long the chains are.
  Outcome outcome_of(weft_peer rank) {
    path_.clear();
    weft_peer next = rank;
    for (; is_idle(next) && outcomes_[next].kind == unknown; next = samples_[next].peer) {
      outcomes_[next].kind = on_path;
      path_.push_back(next);
    }
    if (is_idle(next) && outcomes_[next].kind == on_path) close_cycle_at(next);
    for (; !path_.empty(); path_.pop_back()) outcomes_[path_.back()] = judge(path_.back());
    return outcomes_[rank];
  }

private:
  bool is_rank(weft_peer peer) const { return peer >= 0 && peer < std::ssize(samples_); }
  bool is_idle(weft_peer peer) const {
    return is_rank(peer) && samples_[peer].state == State::idle;
  }
  bool is_in_collective(weft_peer rank) const {
    return ranks_[rank].latest->sites[samples_[rank].site].family >= Family::collective_wait;
  }

  void close_cycle_at(weft_peer first) {
    const auto begin = std::ranges::find(path_, first);
    // A rank that needs itself waits for another of its threads.
    const bool needs_itself = begin + 1 == path_.end();
    const bool is_stuck = std::all_of(begin, path_.end(), [this](weft_peer rank) {
      return ranks_[rank].latest->totals.stuck_since_ns <= time_ns_;
    });
    for (auto rank = begin; rank != path_.end(); ++rank)
      outcomes_[*rank] = {needs_itself ? waiting
                          : is_stuck   ? deadlock
                                       : transfer,
                          samples_[*rank].peer};
    path_.erase(begin, path_.end());
  }

  // The outcome of the rank's peer is known, if that is idle too.
  Outcome judge(weft_peer rank) const {
    const weft_peer peer = samples_[rank].peer;
    if (!is_rank(peer)) return {waiting, only_rank_computing_};
    const Sample &theirs = samples_[peer];
    if (theirs.state != State::idle && theirs.state != State::working) return {waiting, peer};
    if (theirs.state == State::idle && outcomes_[peer].kind != transfer) {
      const Outcome &further = outcomes_[peer];
      return {further.kind, further.awaited != anyone ? further.awaited : peer};
    }
    const bool serves_it = theirs.peer == rank || theirs.peer == everyone ||
                           (is_in_collective(rank) && is_in_collective(peer));
    return {serves_it ? transfer : waiting, peer};
  }

  std::span<const RankData> ranks_;
  std::int64_t time_ns_;
  std::vector<Sample> samples_;
  // If exactly one rank computes, it is blamed for the waits that name no peer.
  weft_peer only_rank_computing_ = anyone;
  std::vector<Outcome> outcomes_;
  std::vector<weft_peer> path_;
};

} // namespace

AlignedSlots::AlignedSlots(std::span<const RankData> ranks) : of_rank(ranks.size()) {
  for (const RankData &rank : ranks)
    if (rank.latest) level = std::max(level, rank.latest->totals.level);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (!ranks[rank].latest) continue;
    of_rank[rank] = ranks[rank].latest->slots;
    for (int own = ranks[rank].latest->totals.level; own < level; ++own)
      merge_neighbours(of_rank[rank], own);
  }
}

std::vector<std::map<SiteId, Outcomes>> assign_blame(std::span<const RankData> ranks,
                                                     const AlignedSlots &slots) {
  std::size_t slot_count = 0;
  for (const std::vector<Slot> &of_rank : slots.of_rank)
    slot_count = std::max(slot_count, of_rank.size());

  std::vector<std::map<SiteId, Outcomes>> all(ranks.size());
  for (std::size_t slot = 0; slot < slot_count; ++slot) {
    Instant instant(ranks, slots, slot);
    for (weft_peer rank = 0; rank < std::ssize(ranks); ++rank) {
      if (instant.sample_of(rank).state != State::idle) continue;
      const auto [kind, awaited] = instant.outcome_of(rank);
      Outcomes &outcomes = all[rank][instant.sample_of(rank).site];
      ++outcomes.samples;
      outcomes.in_deadlock += kind == Instant::deadlock;
      ++(kind == Instant::transfer ? outcomes.in_transfer : outcomes.awaited[awaited]);
    }
  }
  return all;
}

} // namespace weft::profile
