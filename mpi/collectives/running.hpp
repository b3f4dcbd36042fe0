// Starts an Operation, and runs a blocking one. A file that describes collectives includes this,
// and instantiates their Forms. The compiler then leaves out of each blocking call what that kind
// of collective cannot need.
#pragma once

#include "framework/progress/progress.hpp"
#include "framework/teams/mismatches.hpp"
#include "mpi/bounded_memory.hpp"
#include "mpi/collectives/fingerprint.hpp"
#include "mpi/collectives/operation.hpp"
#include "mpi/collectives/sparse_reduction.hpp"
#include "mpi/collectives/staging.hpp"
#include "mpi/tools/observation.hpp"

#include <weft/host.h>
#include <weft/report.h>

namespace weft::mpi {

[[gnu::cold, gnu::noinline]] void check_bounds_of_sides(const Operation &operation);
[[gnu::noinline]] void wait_for_end(Operation &operation);
// Copies a blocking call's results back to a device, and throws its error, if it has either.
[[gnu::cold, gnu::noinline]] void conclude_unusually(const Operation &operation);

[[gnu::always_inline]] inline void admit(Operation &operation, unsigned form) {
  // A communicator that is not open yet has no context to show, and is refused later.
  if (!runs_unobserved && operation.comm->is_open()) [[unlikely]]
    Observation::describe(operation, form);
  if (!bounded_memory::areas.empty()) check_bounds_of_sides(operation);
}

// The operation must not move until its call is over.
[[gnu::always_inline]] inline weft_result start_call(Operation &operation, StackedTeam &team,
                                                     unsigned flags, int tag) {
  Call &call = operation.call;
  call.team = &team;
  call.flags = flags;
  call.tag = tag;
  call.depth = 0;
  if (operation.mirror) operation.mirror->fetch_inputs();
  if (operation.reduction.apply != nullptr) {
    call.reduction = &operation.reduction;
    if (!call.reduction->layout->dense && is_sparse(call)) return start_packed(call);
  }
  const weft_result result = team.start(call);
  if (result == WEFT_PENDING && call.needs == nullptr)
    weft_fatal("a coll component has left a call pending without the required function needs; set "
               "it in the weft_coll_call, or leave the component out with the coll parameter");
  return result;
}

[[gnu::always_inline]] inline void run_blocking(Operation &&operation) {
  admit(operation, WEFT_COLL_BLOCKING);
  progress::poll_if_due();
  Collectives &collectives = operation.comm->collectives();
  StackedTeam &team = collectives.team();
  const int tag = collectives.reserve_tag();
  // The call is logged while that cache line is on its way, which hides most of the log's cost.
  if (team.prefetch_hint != nullptr) weft_prefetch_to_write(team.prefetch_hint);
  if (mismatches::is_checking) [[likely]] {
    const std::uint64_t context_id = collectives.context_id();
    call_log::Record &record = call_log::place_for(context_id, tag);
    operation.call.fingerprint =
        enter(record, summarize(record, operation), context_id, tag, collectives.blocking_history);
  }
  if (device::may_be_in_use()) stage_device_buffers(operation);
  if (start_call(operation, team, WEFT_COLL_ORDERED | WEFT_COLL_BLOCKING, tag) == WEFT_PENDING)
    wait_for_end(operation);
  if (mismatches::any_untaken || operation.mirror || operation.call.result != WEFT_OK) [[unlikely]]
    conclude_unusually(operation);
}

template <class... Arguments, Operation (*Describe)(Arguments...)>
[[gnu::flatten]] void Forms<Describe>::blocking(Arguments... arguments) {
  run_blocking(Describe(arguments...));
}

} // namespace weft::mpi
