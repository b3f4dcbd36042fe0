// MPIX_Comm_agree and MPIX_Comm_shrink. Each is one agreement, which uses none of the
// communicator's contexts, and so works whatever has happened to those.
#include "framework/failures/agree.hpp"
#include "mpi/collectives/task_request.hpp"
#include "mpi/fault_tolerance/api.hpp"

#include <weft/peers.h>

#include <algorithm>

namespace weft::mpi {
namespace {

using failures::Ballot;

// Both groups of an intercommunicator take part, in an order that is the same for all.
bool own_group_is_first(const Comm &comm) {
  return weft_peer_id(comm.group().peers().front()) <=
         weft_peer_id(comm.addressed_group().peers().front());
}

std::vector<weft_peer> members_of(const Comm &comm) {
  std::vector<weft_peer> members(comm.group().peers().begin(), comm.group().peers().end());
  if (const std::span<const weft_peer> remote = comm.addressed_group().peers(); comm.is_inter())
    members.insert(own_group_is_first(comm) ? members.end() : members.begin(), remote.begin(),
                   remote.end());
  return members;
}

// Adds the deaths that this process knows of to `ballot`, and replaces that with the decision.
Task decide(Comm &comm, Ballot &ballot) {
  std::vector<weft_peer> members = members_of(comm);
  const Health &health = comm.health;
  for (std::size_t index = 0; index < health.dead.size(); ++index) {
    const auto rank = std::ranges::find(members, health.dead[index]) - members.begin();
    ballot.failed[static_cast<std::int32_t>(rank)] = index < health.acknowledged;
  }
  return failures::agree(comm.context()->id, std::move(members), ballot);
}

// Each group of an intercommunicator has half of the ballot's bits, and gets the other's half.
Task agree_on_flag(Ref<Comm> comm, int &flag) {
  const unsigned own_half = own_group_is_first(*comm) ? 0 : 32;
  const unsigned wanted_half = comm->is_inter() ? 32 - own_half : own_half;
  Ballot ballot{.bits = ~(std::uint64_t{~static_cast<std::uint32_t>(flag)} << own_half)};
  const Task decision = decide(*comm, ballot);
  co_await decision;
  flag = static_cast<int>(ballot.bits >> wanted_half);
  if (!std::ranges::all_of(ballot.failed, [](const auto &entry) { return entry.second; }))
    throw Error(MPIX_ERR_PROC_FAILED,
                "the flag is agreed, but a process has failed that not all survivors had "
                "acknowledged with MPIX_Comm_ack_failed",
                comm);
}

// Every member mints a block, and the greatest serves. So no death can leave the rest without one.
Task open_with_survivors(Ref<Comm> parent, Ref<Comm> child) {
  Ballot ballot{.greatest = static_cast<std::uint64_t>(mint_block())};
  const Task decision = decide(*parent, ballot);
  co_await decision;
  note_failures_reported();

  const std::vector<weft_peer> members = members_of(*parent);
  std::vector<weft_peer> local, remote;
  for (int rank = 0; rank < std::ssize(members); ++rank)
    if (!ballot.failed.contains(rank))
      (parent->group().contains(members[rank]) ? local : remote).push_back(members[rank]);
  if (parent->is_inter() && remote.empty())
    throw Error(MPIX_ERR_PROC_FAILED, "all processes of the remote group have failed", parent);
  Object *session = parent->group().session();
  child->set_groups(Group::of(std::move(local), session),
                    parent->is_inter() ? Group::of(std::move(remote), session) : nullptr);
  child->open(ContextIds(Block{ballot.greatest}));
}

Ref<Comm> unopened_child(const Comm &comm) {
  comm.context(); // Fails if `comm` is not open itself.
  return make<Comm>(comm.group(), nullptr, comm.errhandler);
}

} // namespace

void comm_agree(Comm &comm, int &flag) { wait_for(agree_on_flag(comm, flag)); }

Ref<Request> comm_iagree(Comm &comm, int &flag) {
  return as_request(comm, agree_on_flag(comm, flag));
}

Ref<Comm> comm_shrink(Comm &comm) {
  Ref<Comm> child = unopened_child(comm);
  wait_for(open_with_survivors(comm, child));
  return child;
}

PendingComm comm_ishrink(Comm &comm) {
  Ref<Comm> child = unopened_child(comm);
  Ref<Request> request = as_request(comm, open_with_survivors(comm, child));
  return {std::move(child), std::move(request)};
}

} // namespace weft::mpi
