#include "algorithms.hpp"

#include <weft/component.h>
#include <weft/tool.h>

namespace weft::basic {
namespace {

weft_result start(Call *started, void * /*state*/) {
  Call &call = *started;
  if (call.root == WEFT_ROOT_BESIDE) return WEFT_OK;
  weft_tell_algorithm(started, "basic", "");
  const Team team(call);
  const bool is_inter = call.team->own_side != nullptr;
  const Buffer &from = call.send.buffer;
  const Buffer &to = call.receive.buffer;

  switch (call.kind) {
  case WEFT_COLL_BARRIER: return serve(call, (is_inter ? inter::barrier : barrier)(team));
  case WEFT_COLL_BCAST: return serve(call, (is_inter ? inter::bcast : bcast)(team, to, call.root));
  case WEFT_COLL_GATHER:
  case WEFT_COLL_GATHERV: return serve(call, gather(team, call));
  case WEFT_COLL_SCATTER:
  case WEFT_COLL_SCATTERV: return serve(call, scatter(team, call));
  case WEFT_COLL_ALLGATHER:
  case WEFT_COLL_ALLGATHERV: return serve(call, exchange(team, call));
  case WEFT_COLL_ALLTOALL:
  case WEFT_COLL_ALLTOALLV:
    if (call.in_place) return serve(call, alltoall_in_place(team, call.receive));
    return serve(call, exchange(team, call));
  case WEFT_COLL_REDUCE:
    if (is_inter) return serve(call, inter::reduce(team, call));
    return serve(call, reduce(team, from, to, *call.reduction, call.root));
  case WEFT_COLL_ALLREDUCE:
    return serve(call, (is_inter ? inter::allreduce : allreduce)(team, call));
  case WEFT_COLL_REDUCE_SCATTER:
    return serve(call, (is_inter ? inter::reduce_scatter : reduce_scatter)(team, call));
  case WEFT_COLL_SCAN:
  case WEFT_COLL_EXSCAN: return serve(call, scan(team, call));
  case WEFT_COLL_NEIGHBOURS: return serve(call, neighbours(team, call));
  }
  return WEFT_DECLINED;
}

const weft_coll functions{
    .struct_size = sizeof(weft_coll), .start = start, .tolerates_failures = true};

} // namespace
} // namespace weft::basic

WEFT_ALWAYS_SELECTED;
WEFT_REPLACES("inter,libnbc,self");

const weft_component *weft_component_v1() {
  static const weft_component component{.struct_size = sizeof component,
                                        .kind = "coll",
                                        .name = "basic",
                                        .version = PACKAGE_VERSION,
                                        .summary = "A plain algorithm for every collective",
                                        .priority = 10,
                                        .interface = &weft::basic::functions};
  return &component;
}
