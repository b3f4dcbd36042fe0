#pragma once

#include <weft/coll.hpp>
#include <weft/progress.hpp>

#include <vector>

namespace weft::hier {

// A team, grouped by host. Each host's lowest rank is its leader, and only leaders use the network.
// Hosts are numbered in the order of their leaders.
class Hierarchy {
public:
  explicit Hierarchy(const weft_team &whole);

  int host_count() const { return static_cast<int>(members_.size()); }
  // Whether each host has one run of ranks, so that reducing by hosts keeps their order.
  bool keeps_order() const { return keeps_order_; }

  // With an ordered `team`, all ranks must run these one at a time, in one order.
  Task barrier(Team team, const Call &call) const;
  Task bcast(Team team, const Call &call) const;
  Task reduce(Team team, const Call &call) const;
  Task allreduce(Team team, const Call &call) const;
  Task allgather(Team team, const Call &call) const;

private:
  Team on_host(const Team &team) const { return team.on(*host_team_); }
  Team among_leaders(const Team &team) const { return team.on(*leader_team_); }
  bool leads() const { return leader_team_ != nullptr; }

  std::vector<int> host_of_;                       // By rank.
  std::vector<std::vector<std::int32_t>> members_; // By host.
  bool keeps_order_ = true;
  std::unique_ptr<weft_team, Deleter<weft_team_free>> host_team_, leader_team_;
};

} // namespace weft::hier
