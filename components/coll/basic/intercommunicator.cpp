// Collectives between the two groups, or sides, of an intercommunicator. Within a side, the whole
// stack of components does the work.
#include "algorithms.hpp"

namespace weft::basic::inter {
namespace {

// Leaves the other side's reduced data in `to` at this side's rank 0.
Task exchange_sums(Team team, const Call &call, Buffer to) {
  const Scratch sum(call.send.buffer, team.rank() == 0 ? 1 : 0);
  co_await team.own_side().reduce(call.send.buffer, sum, *call.reduction, 0);
  if (team.rank() == 0) co_await all(team.send(sum, 0), team.receive(to, 0));
}

} // namespace

Task barrier(Team team) {
  co_await team.own_side().barrier();
  if (team.rank() == 0) co_await all(team.send({}, 0), team.receive({}, 0));
  co_await team.own_side().barrier();
}

Task bcast(Team team, Buffer data, int root) {
  if (root == WEFT_ROOT_HERE) {
    co_await team.send(data, 0);
    co_return;
  }
  if (team.rank() == 0) co_await team.receive(data, root);
  co_await team.own_side().bcast(data, 0);
}

Task reduce(Team team, const Call &call) {
  if (call.root == WEFT_ROOT_HERE) {
    co_await team.receive(call.receive.buffer, 0);
    co_return;
  }
  const Scratch sum(call.send.buffer, team.rank() == 0 ? 1 : 0);
  co_await team.own_side().reduce(call.send.buffer, sum, *call.reduction, 0);
  if (team.rank() == 0) co_await team.send(sum, call.root);
}

Task allreduce(Team team, const Call &call) {
  co_await exchange_sums(team, call, call.receive.buffer);
  co_await team.own_side().bcast(call.receive.buffer, 0);
}

Task reduce_scatter(Team team, const Call &call) {
  const Scratch whole(call.send.buffer, team.rank() == 0 ? 1 : 0);
  co_await exchange_sums(team, call, whole);
  co_await scatter_parts(team.own_side(), whole, call);
}

} // namespace weft::basic::inter
