#include "hierarchy.hpp"

#include "../common/partition.hpp"

#include <weft/peers.h>

#include <unordered_map>

namespace weft::hier {

Hierarchy::Hierarchy(const weft_team &whole) {
  std::unordered_map<std::int32_t, int> numbers;
  std::vector<std::int32_t> leaders;
  for (int rank = 0; rank < whole.size; ++rank) {
    const auto [entry, is_new] =
        numbers.try_emplace(weft_peer_host(weft_team_peer(&whole, rank)), host_count());
    const int host = entry->second;
    if (is_new) {
      leaders.push_back(rank);
      members_.emplace_back();
    }
    keeps_order_ = keeps_order_ && host == host_count() - 1;
    members_[host].push_back(rank);
    host_of_.push_back(host);
  }
  const std::vector<std::int32_t> &here = members_[host_of_[whole.rank]];
  host_team_.reset(weft_team_select(&whole, here.data(), static_cast<int>(here.size())));
  if (here.front() == whole.rank)
    leader_team_.reset(weft_team_select(&whole, leaders.data(), host_count()));
}

Task Hierarchy::barrier(Team team, const Call & /*call*/) const {
  co_await on_host(team).barrier();
  if (leads()) co_await among_leaders(team).barrier();
  co_await on_host(team).barrier();
}

Task Hierarchy::bcast(Team team, const Call &call) const {
  const Buffer &data = call.receive.buffer;
  const std::vector<std::int32_t> &here = members_[host_of_[team.rank()]];
  const auto root = std::find(here.begin(), here.end(), call.root);
  if (root != here.end()) co_await on_host(team).bcast(data, static_cast<int>(root - here.begin()));
  if (leads()) co_await among_leaders(team).bcast(data, host_of_[call.root]);
  if (root == here.end()) co_await on_host(team).bcast(data, 0);
}

Task Hierarchy::reduce(Team team, const Call &call) const {
  const int root_host = host_of_[call.root];
  const int root_leader = members_[root_host].front();
  const bool is_root = team.rank() == call.root;
  const Scratch spare(call.send.buffer, leads() && !is_root ? 1 : 0);
  const Buffer &sum = is_root ? call.receive.buffer : spare;
  co_await on_host(team).reduce(call.send.buffer, sum, *call.reduction, 0);
  if (leads()) co_await among_leaders(team).reduce(sum, sum, *call.reduction, root_host);
  if (call.root != root_leader) {
    if (team.rank() == root_leader) co_await team.send(sum, call.root);
    if (is_root) co_await team.receive(sum, root_leader);
  }
}

Task Hierarchy::allreduce(Team team, const Call &call) const {
  const Buffer &sum = call.receive.buffer;
  // Only the leader needs this sum, but an allreduce shares the arithmetic among the host's cores.
  co_await on_host(team).allreduce(call.send.buffer, sum, *call.reduction);
  if (leads()) co_await among_leaders(team).allreduce(sum, sum, *call.reduction);
  co_await on_host(team).bcast(sum, 0);
}

// The blocks are gathered host by host, and put in the order of their ranks at the end.
Task Hierarchy::allgather(Team team, const Call &call) const {
  const PackedBlocks held(size_of(call.receive.buffer), team.size());
  std::vector<Buffer> by_host;
  int first = 0;
  for (const auto &ranks : members_) {
    by_host.push_back(held.at(first, static_cast<int>(ranks.size())));
    first += static_cast<int>(ranks.size());
  }
  const Buffer here = by_host[host_of_[team.rank()]];
  co_await on_host(team).gather(call.send.buffer, slice(here, 0, held.at(0).count), 0);
  if (leads()) co_await among_leaders(team).allgatherv(here, by_host.data());
  co_await on_host(team).bcast(held.at(0, team.size()), 0);

  int index = 0;
  for (const auto &ranks : members_)
    for (const int rank : ranks) copy(block(call.receive, rank), held.at(index++));
}

} // namespace weft::hier
