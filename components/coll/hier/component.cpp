// Collectives that cross the network once for each host, not once for each rank.
#include "hierarchy.hpp"

#include "../common/turns.hpp"

#include <weft/component.h>
#include <weft/report.h>
#include <weft/tool.h>

namespace weft::hier {
namespace {

using Algorithm = Task (Hierarchy::*)(Team, const Call &) const;

struct State {
  Hierarchy hierarchy;
  Turns blocking, nonblocking; // Apart, since ranks may interleave the two kinds differently.
};

Algorithm choose_algorithm(const Hierarchy &hierarchy, const Call &call) {
  if (call.reduction != nullptr && !call.reduction->commutative && !hierarchy.keeps_order())
    return nullptr;
  switch (call.kind) {
  case WEFT_COLL_BARRIER: return &Hierarchy::barrier;
  case WEFT_COLL_BCAST: return &Hierarchy::bcast;
  case WEFT_COLL_REDUCE: return &Hierarchy::reduce;
  case WEFT_COLL_ALLREDUCE: return &Hierarchy::allreduce;
  case WEFT_COLL_ALLGATHER: return &Hierarchy::allgather;
  default: return nullptr;
  }
}

// Runs calls one at a time, so that all ranks start the inner collectives in the same order.
// Components that use shared memory take only calls with that promise.
Task in_turn(State &state, Call &call, Algorithm algorithm) {
  Turn turn((call.flags & WEFT_COLL_BLOCKING) != 0 ? state.blocking : state.nonblocking);
  co_await turn;
  co_await (state.hierarchy.*algorithm)(Team(call).ordered(), call);
}

weft_result start(Call *call, void *joined) {
  State &state = *static_cast<State *>(joined);
  const Algorithm algorithm = choose_algorithm(state.hierarchy, *call);
  if (algorithm == nullptr) return WEFT_DECLINED;
  if (call->team->rank == 0)
    weft_log("coll", 2, "hier: a call in a team of %d on %d hosts", call->team->size,
             state.hierarchy.host_count());
  weft_tell_algorithm(call, "hier", "");
  // A persistent call has no turn, but is served too: a reduction must combine in the same order.
  if ((call->flags & WEFT_COLL_ORDERED) == 0)
    return serve(*call, (state.hierarchy.*algorithm)(Team(*call), *call));
  return serve(*call, in_turn(state, *call, algorithm));
}

weft_result join(weft_team *team, void **state) {
  if (team->own_side != nullptr) return weft_because(WEFT_DECLINED, "it is an intercommunicator");
  Hierarchy hierarchy(*team);
  if (hierarchy.host_count() == 1) return weft_because(WEFT_DECLINED, "it is on one host");
  if (hierarchy.host_count() == team->size)
    return weft_because(WEFT_DECLINED, "no two of its ranks share a host");
  *state = new State{std::move(hierarchy), {}, {}};
  return WEFT_OK;
}

void leave(void *state) { delete static_cast<State *>(state); }

const weft_coll functions{.struct_size = sizeof(weft_coll),
                          .join = join,
                          .leave = leave,
                          .start = start,
                          .tolerates_failures = true};

} // namespace
} // namespace weft::hier

WEFT_LOAD_ONLY_IF("many-hosts");

WEFT_REPLACES("han");

const weft_component *weft_component_v1() {
  static const weft_component component{.struct_size = sizeof component,
                                        .kind = "coll",
                                        .name = "hier",
                                        .version = PACKAGE_VERSION,
                                        .summary =
                                            "Collectives that cross the network once for each host",
                                        .priority = 70,
                                        .interface = &weft::hier::functions};
  return &component;
}
