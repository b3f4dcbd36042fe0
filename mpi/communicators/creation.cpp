#include "mpi/communicators/creation.hpp"

#include "mpi/collectives/task_request.hpp"
#include "mpi/communicators/api.hpp"
#include "mpi/communicators/checks.hpp"
#include "mpi/communicators/handshake.hpp"
#include "mpi/fault_tolerance/errors.hpp"

#include <weft/peers.h>

namespace weft::mpi {
namespace {

// What the leader of one side tells the other when two groups make a communicator together.
struct GroupSummary {
  Block block;
  std::int32_t size;
  std::int32_t high;
};

struct GroupSummaries {
  GroupSummary ours, theirs;
  weft_result outcome; // Of the leaders' exchange.

  // Both sides must pick the same, and a drawn one if there is any.
  Block block() const { return std::max(ours.block, theirs.block); }
};

// Tells every member of an intercommunicator the summaries of both leaders.
Task swap_summaries(Team team, GroupSummaries &summaries) {
  if (team.rank() == 0) {
    summaries.ours.block = mint_block();
    co_await all(team.send(bytes_of(summaries.ours), 0),
                 team.receive(bytes_of(summaries.theirs), 0));
  }
  co_await team.own_side().bcast(bytes_of(summaries), 0);
}

Task spread_new_block(Team team, Block &block) {
  if (team.rank() == 0) block = mint_block();
  co_await team.bcast(bytes_of(block), 0);
}

// As spread_new_block, for a subset in a job that tolerates failures. A death does not poison the
// context of subsets, so a broadcast could hang. Here each member waits for the first alone.
Task hand_out_new_block(Team team, Block &block) {
  weft_result outcome = WEFT_OK;
  Batch batch(team.size());
  if (team.rank() == 0) {
    block = mint_block();
    for (int rank = 1; rank < team.size(); ++rank) batch.add(team.send(bytes_of(block), rank));
  } else {
    TeamMessage receive = team.receive(bytes_of(block), 0);
    receive.outcome = &outcome;
    batch.add(receive);
  }
  co_await batch;
  require_unpoisoned(team.context());
  if (weft_is_poison(outcome)) throw Poisoned(outcome);
}

Task share_new_block(Comm &comm, Block &block) {
  const Team team = comm.collectives().reserve();
  if (comm.is_inter()) {
    GroupSummaries summaries{};
    co_await swap_summaries(team, summaries);
    block = summaries.block();
  } else {
    co_await spread_new_block(team, block);
  }
}

// Opens `child` for MPI_Comm_idup. Unlike draw_ids, this must not restock the parent: later calls
// would find the new ids there on some members and not yet on others.
Task open_without_waiting(Ref<Comm> parent, Ref<Comm> child) {
  require_no_reported_failure(*parent);
  if (parent->context_ids().can_take()) {
    child->open(parent->context_ids().take());
    co_return;
  }
  Block block{};
  co_await share_new_block(*parent, block);
  child->open(ContextIds(block));
}

Ref<Comm> unopened_duplicate(const Comm &comm) {
  Ref<Comm> duplicate = make<Comm>(
      comm.group(), comm.is_inter() ? &comm.addressed_group() : nullptr, comm.errhandler);
  duplicate->topology = comm.topology;
  return duplicate;
}

// How one leader reaches the other in MPI_Intercomm_create. The context is null on other ranks.
struct Bridge {
  weft_context *context = nullptr;
  int rank = 0, tag = 0;

  auto swap(const Buffer &ours, const Buffer &theirs, weft_result &outcome) const {
    return all(TeamMessage{{ours, context, rank, tag, WEFT_SEND, &outcome}},
               TeamMessage{{theirs, context, rank, tag, WEFT_RECEIVE, &outcome}});
  }
};

Task swap_texts(Bridge bridge, const std::string &ours, std::string &theirs) {
  const std::uint64_t our_size = ours.size();
  std::uint64_t their_size = 0;
  weft_result outcome = WEFT_OK;
  co_await bridge.swap(bytes_of(our_size), bytes_of(their_size), outcome);
  theirs.resize(their_size);
  co_await bridge.swap(bytes(ours.data(), ours.size()), bytes(theirs.data(), theirs.size()),
                       outcome);
  if (weft_is_poison(outcome)) throw error_of_poison(outcome);
}

// Tells every member the remote group. If either leader knows another job, the groups may number
// their peers differently, so this stops after the summaries and the caller uses `connect_groups`.
//
// The leaders finish with each other first. Otherwise a death in one group would make its leader
// give up while the other still waits for it.
Task learn_remote_group(Comm &local, int leader, Bridge bridge, GroupSummaries &summaries,
                        std::vector<weft_peer> &remote) {
  const Team team = local.collectives().reserve();
  weft_result outcome = WEFT_OK;
  if (team.rank() == leader) {
    summaries.ours.block = mint_block();
    summaries.ours.size = local.size();
    co_await bridge.swap(bytes_of(summaries.ours), bytes_of(summaries.theirs), outcome);
    remote.resize(summaries.theirs.size);
    const std::span<const weft_peer> own = local.group().peers();
    if (!is_drawn(summaries.block()))
      co_await bridge.swap(bytes(own.data(), own.size_bytes()), bytes_of_all(remote), outcome);
    summaries.outcome = outcome;
  }
  co_await team.bcast(bytes_of(summaries), leader);
  if (weft_is_poison(summaries.outcome)) throw Poisoned(summaries.outcome);
  if (is_drawn(summaries.block())) co_return;

  remote.resize(summaries.theirs.size);
  co_await team.bcast(bytes_of_all(remote), leader);
}

} // namespace

ContextIds draw_ids(Comm &parent) {
  require_no_reported_failure(parent);
  if (!parent.context_ids().can_take()) {
    Block block{};
    wait_for(share_new_block(parent, block));
    parent.context_ids().restock(block);
  }
  return parent.context_ids().take();
}

Ref<Comm> make_child(const Comm &parent, const ContextIds &ids, Ref<Group> local,
                     Ref<Group> remote) {
  Ref<Comm> child = make<Comm>(std::move(local), std::move(remote), parent.errhandler);
  child->open(ids);
  return child;
}

Ref<Group> subgroup(Group &whole, std::span<const int> ranks) {
  if (std::ssize(ranks) == whole.size() && std::is_sorted(ranks.begin(), ranks.end())) return whole;
  return group_incl(whole, ranks);
}

Ref<Comm> comm_dup(Comm &comm) { return comm_dup_with_info(comm, nullptr); }

Ref<Comm> comm_dup_with_info(Comm &comm, Info *info) {
  Ref<Comm> duplicate = unopened_duplicate(comm);
  duplicate->open(draw_ids(comm));
  comm_set_info(*duplicate, info);
  comm.attributes.copy_to(comm, duplicate->attributes, *duplicate);
  return duplicate;
}

PendingComm comm_idup(Comm &comm) { return comm_idup_with_info(comm, nullptr); }

PendingComm comm_idup_with_info(Comm &comm, Info *info) {
  Ref<Comm> duplicate = unopened_duplicate(comm);
  Ref<Request> request = as_request(comm, open_without_waiting(comm, duplicate));
  comm_set_info(*duplicate, info);
  comm.attributes.copy_to(comm, duplicate->attributes, *duplicate);
  return {std::move(duplicate), std::move(request)};
}

Ref<Comm> comm_create(Comm &comm, Group &group) {
  const bool is_member = group.rank() != MPI_UNDEFINED;
  if (comm.is_inter()) {
    group.ranks_in(comm.group(), "comm");
    return comm_split(comm, is_member ? 0 : MPI_UNDEFINED, group.rank());
  }
  const ContextIds ids = draw_ids(comm);
  group.ranks_in(comm.group(), "comm");
  return is_member ? make_child(comm, ids, group) : nullptr;
}

Ref<Comm> comm_create_group(Comm &comm, Group &group, int tag) {
  require_intra(comm, "comm");
  std::vector<int> ranks = group.ranks_in(comm.group(), "comm");
  if (group.rank() == MPI_UNDEFINED) return nullptr;

  const auto members = comm.collectives().subset(std::move(ranks));
  Block block{};
  const Team team(*members, tag);
  wait_for(weft_tolerates_failures() ? hand_out_new_block(team, block)
                                     : spread_new_block(team, block));
  return make_child(comm, ContextIds(block), group);
}

Ref<Comm> intercomm_create(Comm &local_comm, int local_leader, Later<Comm> peer_comm,
                           int remote_leader, int tag) {
  require_intra(local_comm, "local_comm");
  require_rank(local_leader, local_comm.size(), "local_leader");
  Bridge bridge;
  if (local_comm.rank() == local_leader) {
    require_rank(remote_leader, peer_comm.get().addressed_size(), "remote_leader");
    bridge = {peer_comm.get().bridge(), remote_leader, not_negative(tag, "tag", MPI_ERR_TAG)};
  }

  GroupSummaries summaries{};
  std::vector<weft_peer> peers;
  wait_for(learn_remote_group(local_comm, local_leader, bridge, summaries, peers));
  if (!is_drawn(summaries.block()))
    return make_intercomm(local_comm, std::move(peers), summaries.block());
  const auto exchange = [bridge](const std::string &ours) {
    std::string theirs;
    wait_for(swap_texts(bridge, ours, theirs));
    return theirs;
  };
  return connect_groups(local_comm, local_leader, exchange, MPI_ERR_COMM);
}

Ref<Comm> intercomm_merge(Comm &intercomm, bool high) {
  require_inter(intercomm, "intercomm");
  GroupSummaries summaries{};
  summaries.ours.high = high ? 1 : 0;
  wait_for(swap_summaries(intercomm.collectives().reserve(), summaries));

  Group &ours = intercomm.group();
  Group &theirs = intercomm.addressed_group();
  const bool ours_first = std::pair(summaries.ours.high, weft_peer_id(ours.peers().front())) <
                          std::pair(summaries.theirs.high, weft_peer_id(theirs.peers().front()));
  return make_child(intercomm, ContextIds(summaries.block()),
                    ours_first ? group_union(ours, theirs) : group_union(theirs, ours));
}

} // namespace weft::mpi
