#include "mpi/fault_tolerance/health.hpp"

#include "framework/failures/failures.hpp"
#include "framework/failures/poison.hpp"
#include "framework/job/instance.hpp"
#include "framework/progress/progress.hpp"
#include "mpi/fault_tolerance/api.hpp"
#include "mpi/fault_tolerance/errors.hpp"
#include "mpi/fault_tolerance/wildcards.hpp"

#include <weft/peers.h>

#include <algorithm>
#include <set>

namespace weft::mpi {

bool deaths_are_tolerated = false, wildcards_may_be_interrupted = false;

namespace {

// Never destroyed, since a program may use MPI while it exits.
auto &interrupting_contexts = *new std::set<const weft_context *>;
std::size_t reported_deaths = 0; // The first so many of failures::dead().

void set_interrupting(const weft_context *context, bool interrupts) {
  if (interrupts)
    interrupting_contexts.insert(context);
  else
    interrupting_contexts.erase(context);
  wildcards_may_be_interrupted = !interrupting_contexts.empty();
}

// Decides whether receives from any source are interrupted. Only deaths in the addressed group
// count, since no other process can send.
void review_wildcards(Comm &comm) {
  const auto unacknowledged = std::span(comm.health.dead).subspan(comm.health.acknowledged);
  set_interrupting(comm.context(), std::ranges::any_of(unacknowledged, [&comm](weft_peer peer) {
                     return comm.addressed_group().contains(peer);
                   }));
}

std::uint64_t context_id(Comm &comm, unsigned role) {
  return comm.context_ids().id(ContextRole::point_to_point) + role;
}

// A member is part of the id, since communicators of disjoint groups may have the same context ids.
failures::CommunicatorId id_of(Comm &comm) {
  return {context_id(comm, 0), std::min(weft_peer_id(comm.group().peers().front()),
                                        weft_peer_id(comm.addressed_group().peers().front()))};
}

void apply_death(Comm &comm, weft_peer peer) {
  if (!comm.group().contains(peer) && !comm.addressed_group().contains(peer)) return;
  comm.health.dead.push_back(peer);
  if (comm.health.dead.size() == 1) comm.collectives().poison(WEFT_PEER_FAILED);
  review_wildcards(comm);
  if (comm.health.on_failure) comm.health.on_failure();
}

void apply_revocation(Comm &comm) {
  if (std::exchange(comm.health.is_revoked, true)) return;
  comm.collectives().poison(WEFT_REVOKED);
  for (unsigned role = 0; role < static_cast<unsigned>(ContextRole::cross_job_tree); ++role)
    failures::poison(context_id(comm, role), WEFT_REVOKED);
  if (comm.health.on_failure) comm.health.on_failure();
}

// A program may ask about failures in a loop that makes no other call.
void look_for_news() {
  progress::poll();
  progress::run_deferred();
  note_failures_reported();
}

Ref<Group> first_dead(Comm &comm, std::size_t count) {
  const std::vector<weft_peer> &dead = comm.health.dead;
  return Group::of({dead.begin(), dead.begin() + static_cast<std::ptrdiff_t>(count)},
                   comm.group().session());
}

} // namespace

void revoke_with(Comm &parent, Comm &child) {
  if (!weft_tolerates_failures()) return;
  child.health.parent = id_of(parent);
  if (parent.health.is_revoked) apply_revocation(child);
}

void start_observing_failures() {
  deaths_are_tolerated = weft_tolerates_failures();
  interrupting_contexts.clear(); // Of communicators that an earlier session has never freed.
  wildcards_may_be_interrupted = false;
  reported_deaths = 0;
  failures::observe({.on_death =
                         [](weft_peer peer) {
                           for (Comm *comm : Comm::all_open()) apply_death(*comm, peer);
                         },
                     .on_revocation =
                         [](failures::CommunicatorId id) {
                           for (Comm *comm : Comm::all_open())
                             if (id_of(*comm) == id || comm->health.parent == id)
                               apply_revocation(*comm);
                         }});
}

void catch_up_on_failures(Comm &comm) {
  if (!failures::have_occurred) return;
  for (const weft_peer peer : failures::dead()) apply_death(comm, peer);
  if (failures::is_revoked(id_of(comm))) apply_revocation(comm);
}

void forget_failures(Comm &comm) {
  if (comm.health.is_intact()) return;
  set_interrupting(comm.context(), false);
  for (unsigned role = 0; role < roles_per_slot; ++role)
    failures::forget_poison(context_id(comm, role));
}

void require_healthy(const Comm &comm) {
  if (comm.health.is_revoked) throw error_of_poison(WEFT_REVOKED);
  if (!comm.health.dead.empty()) throw error_of_poison(WEFT_PEER_FAILED);
}

void require_no_reported_failure(const Comm &comm) {
  if (comm.health.is_intact()) [[likely]]
    return;
  const auto reported = failures::dead().first(reported_deaths);
  if (comm.health.is_revoked || std::ranges::count(reported, comm.health.dead.front()) != 0)
    require_healthy(comm);
}

void note_failures_reported() { reported_deaths = failures::dead().size(); }

bool wildcard_is_interrupted(const weft_transfer &transfer) {
  const auto is_under_way = instance::pml().is_under_way;
  const bool is_matched =
      transfer.kind == WEFT_RECEIVE && is_under_way != nullptr && is_under_way(&transfer);
  return !is_matched && interrupting_contexts.contains(transfer.context);
}

void comm_revoke(Comm &comm) {
  if (!failures::can_poison())
    fail(MPI_ERR_UNSUPPORTED_OPERATION, "the pml component cannot revoke a communicator");
  failures::revoke(id_of(comm));
}

bool comm_is_revoked(Comm &comm) {
  look_for_news();
  return comm.health.is_revoked;
}

Ref<Group> comm_get_failed(Comm &comm) {
  look_for_news();
  return first_dead(comm, comm.health.dead.size());
}

int comm_ack_failed(Comm &comm, int num_to_ack) {
  note_failures_reported();
  Health &health = comm.health;
  health.acknowledged =
      std::clamp<std::size_t>(num_to_ack, health.acknowledged, health.dead.size());
  review_wildcards(comm);
  return static_cast<int>(health.acknowledged);
}

void comm_failure_ack(Comm &comm) {
  look_for_news();
  comm_ack_failed(comm, INT32_MAX);
}

Ref<Group> comm_failure_get_acked(Comm &comm) { return first_dead(comm, comm.health.acknowledged); }

} // namespace weft::mpi
