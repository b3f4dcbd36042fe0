// Collectives that combine data. Operands keep the order of their ranks.
#include "algorithms.hpp"

#include "../common/reduction_order.hpp"

namespace weft::basic {

Task reduce(Team team, Buffer from, Buffer to, const weft_reduction &reduction, int root) {
  const ReductionLinks links(team.size(), team.rank(), root);
  const bool is_root = team.rank() == root;
  const bool is_leaf = links.children().empty();
  const Scratch incoming(from, is_leaf ? 0 : 1);
  const Scratch spare(from, is_leaf || is_root ? 0 : 1);
  const Buffer sum = is_root ? to : Buffer(spare);

  Buffer partial = from;
  for (const int child : links.children()) {
    co_await team.receive(incoming, child);
    combine_in_order(reduction, team.rank(), partial, child, incoming, sum);
    partial = sum;
  }
  if (is_root)
    copy(to, partial);
  else
    co_await team.send(partial, links.parent());
}

Task allreduce(Team team, const Call &call) {
  co_await reduce(team, call.send.buffer, call.receive.buffer, *call.reduction, 0);
  co_await bcast(team, call.receive.buffer, 0);
}

Task scatter_parts(Team team, Buffer whole, const Call &call) {
  if (team.rank() != 0) {
    co_await team.receive(call.receive.buffer, 0);
    co_return;
  }
  Batch sends(team.size());
  std::int64_t first = call.send.each[0].count;
  for (int rank = 1; rank < team.size(); ++rank) {
    sends.add(team.send(slice(whole, first, call.send.each[rank].count), rank));
    first += call.send.each[rank].count;
  }
  copy(call.receive.buffer, whole);
  co_await sends;
}

Task reduce_scatter(Team team, const Call &call) {
  const Scratch whole(call.send.buffer, team.rank() == 0 ? 1 : 0);
  co_await reduce(team, call.send.buffer, whole, *call.reduction, 0);
  co_await scatter_parts(team, whole, call);
}

// Inclusive or exclusive, along the chain of ranks.
Task scan(Team team, const Call &call) {
  const bool inclusive = call.kind == WEFT_COLL_SCAN;
  const bool is_last = team.rank() + 1 == team.size();
  const Buffer &own = call.send.buffer;
  const Buffer &result = call.receive.buffer;
  if (team.rank() == 0) {
    Batch send(1);
    if (!is_last) send.add(team.send(own, 1));
    if (inclusive) copy(result, own);
    co_await send;
    co_return;
  }
  // What the ranks before this one give arrives in `result`, unless that would overwrite `own`.
  const Scratch spare(own, call.in_place ? 1 : 0);
  const Buffer &before = call.in_place ? spare : result;
  co_await team.receive(before, team.rank() - 1);
  const Scratch passed_on(own, inclusive || is_last ? 0 : 1);
  const Buffer &through = inclusive ? result : passed_on;
  combine(*call.reduction, before, own, through);
  if (!is_last) co_await team.send(through, team.rank() + 1);
  if (!inclusive) copy(result, before);
}

} // namespace weft::basic
