#include "framework/failures/agreements.hpp"

#include <algorithm>
#include <utility>

namespace weft::failures {
namespace {

int parent_of(int rank) { return (rank - 1) / 2; }

void gather(std::optional<Ballot> &gathered, const Ballot &ballot) {
  if (gathered)
    gathered->merge(ballot);
  else
    gathered = ballot;
}

} // namespace

void Ballot::merge(const Ballot &other) {
  bits &= other.bits;
  greatest = std::max(greatest, other.greatest);
  oldest_open = std::min(oldest_open, other.oldest_open);
  for (auto &[rank, is_acknowledged] : failed)
    is_acknowledged = is_acknowledged && other.failed.contains(rank) && other.failed.at(rank);
  for (const auto &entry : other.failed) failed.try_emplace(entry.first, false);
}

Agreements::Id Agreements::start(std::uint64_t channel, std::span<const weft_peer> members,
                                 int rank, Ballot own, Callback on_decision) {
  const Id id{channel, channels_[channel].started++};
  under_way_.insert(id);
  own.oldest_open = under_way_.lower_bound({channel, 0})->number;
  Instance &instance = instances_[id];
  instance.members = members;
  instance.rank = rank;
  instance.on_decision = std::move(on_decision);
  gather(instance.gathered, own);
  advance(id, instance);
  return id;
}

void Agreements::receive(weft_peer from, Kind kind, Id id, const Ballot &ballot) {
  if (network_.has_failed(from) || id.number < channels_[id.channel].forgotten) return;
  Instance &instance = instances_[id];
  if (instance.decision) {
    if (kind != Kind::decision) network_.send(from, Kind::decision, id, *instance.decision);
  } else if (kind == Kind::question) {
    instance.askers.insert(from);
  } else if (kind == Kind::report) {
    instance.reporters.insert(from);
    gather(instance.gathered, ballot);
    if (!instance.members.empty()) advance(id, instance);
  } else if (!instance.members.empty()) {
    decide(id, instance, ballot, from);
  }
}

void Agreements::on_failure() {
  for (const Id id : std::set(under_way_)) advance(id, instances_.at(id));
}

std::vector<weft_peer> Agreements::awaited(Id id) const {
  if (!under_way_.contains(id)) return {};
  const Instance &instance = instances_.at(id);
  if (instance.reported_to) return {*instance.reported_to};
  std::vector<weft_peer> peers;
  for (const int child : place_in(instance).children)
    if (!instance.reporters.contains(instance.members[child]))
      peers.push_back(instance.members[child]);
  return peers;
}

Agreements::Place Agreements::place_in(const Instance &instance) const {
  const auto is_dead = [&](int rank) { return network_.has_failed(instance.members[rank]); };
  int parent = parent_of(instance.rank);
  while (parent != 0 && is_dead(parent)) parent = parent_of(parent);
  while (is_dead(parent)) ++parent; // With no live ancestor, that is the lowest live rank.

  Place place;
  if (parent != instance.rank) place.parent = instance.members[parent];
  // The root looks through the whole tree, for it adopts all who have no live ancestor.
  for (std::vector<int> left{place.parent ? instance.rank : 0}; !left.empty();) {
    const int rank = left.back();
    left.pop_back();
    if (rank >= std::ssize(instance.members)) continue;
    if (rank != instance.rank) (is_dead(rank) ? place.passed_over : place.children).push_back(rank);
    if (rank == instance.rank || is_dead(rank))
      left.insert(left.end(), {2 * rank + 1, 2 * rank + 2});
  }
  return place;
}

void Agreements::advance(Id id, Instance &instance) {
  const Place place = place_in(instance);
  bool has_all_reports = true;
  for (const int child : place.children) {
    const weft_peer peer = instance.members[child];
    if (instance.reporters.contains(peer)) continue;
    has_all_reports = false;
    if (parent_of(child) != instance.rank && instance.asked.insert(peer).second)
      network_.send(peer, Kind::question, id, {});
  }
  if (!has_all_reports) return;

  Ballot &ballot = *instance.gathered;
  for (const int rank : place.passed_over) ballot.failed.try_emplace(rank, false);
  if (!place.parent)
    decide(id, instance, ballot, std::nullopt);
  else if (std::exchange(instance.reported_to, place.parent) != place.parent)
    network_.send(*place.parent, Kind::report, id, ballot);
}

void Agreements::decide(Id id, Instance &instance, const Ballot &decision,
                        std::optional<weft_peer> source) {
  // A decision that has come from a child goes up as well, since the parent awaits a report.
  std::set<weft_peer> waiting = instance.reporters;
  waiting.merge(instance.askers);
  if (const std::optional<weft_peer> parent = place_in(instance).parent) waiting.insert(*parent);
  for (const weft_peer peer : waiting)
    if (peer != source && !network_.has_failed(peer))
      network_.send(peer, Kind::decision, id, decision);

  const Callback on_decision = std::move(instance.on_decision);
  instance = {.decision = decision};
  under_way_.erase(id);

  std::uint64_t &forgotten = channels_[id.channel].forgotten;
  forgotten = std::max(forgotten, instance.decision->oldest_open);
  on_decision(*instance.decision);
  instances_.erase(instances_.lower_bound({id.channel, 0}),
                   instances_.lower_bound({id.channel, forgotten}));
}

} // namespace weft::failures
