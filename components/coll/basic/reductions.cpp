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
  const bool is_first = team.rank() == 0;
  const Buffer &own = call.send.buffer;
  const Scratch before(own, is_first ? 0 : 1);
  const Scratch through(own, is_first ? 0 : 1);
  if (!is_first) {
    co_await team.receive(before, team.rank() - 1);
    combine(*call.reduction, before, own, through);
  }
  const Buffer &total = is_first ? own : through;
  if (team.rank() + 1 < team.size()) co_await team.send(total, team.rank() + 1);
  copy(call.receive.buffer, inclusive ? total : before);
}

} // namespace weft::basic
