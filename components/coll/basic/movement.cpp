// Collectives that move data and combine none.
#include "algorithms.hpp"

#include "../common/binomial_tree.hpp"

namespace weft::basic {
namespace {

bool is_self(const Call &call, int rank) {
  return call.team->own_side == nullptr && rank == call.team->rank;
}

bool is_root(const Call &call) { return call.root == WEFT_ROOT_HERE || is_self(call, call.root); }

} // namespace

Task barrier(Team team) {
  for (int distance = 1; distance < team.size(); distance *= 2)
    co_await all(team.send({}, team.ahead(distance)), team.receive({}, team.behind(distance)));
}

Task bcast(Team team, Buffer data, int root) {
  const int place = distance_from(team, root);
  int reach = binomial_reach(team, root);
  if (place != 0) co_await team.receive(data, team.behind(reach));
  while ((reach /= 2) > 0)
    if (place + reach < team.size()) co_await team.send(data, team.ahead(reach));
}

Task gather(Team team, const Call &call) {
  if (!is_root(call)) {
    co_await team.send(call.send.buffer, call.root);
    co_return;
  }
  Batch receives(team.size());
  for (int rank = 0; rank < team.size(); ++rank)
    if (!is_self(call, rank)) receives.add(team.receive(block(call.receive, rank), rank));
  if (call.root >= 0) team.keep(block(call.receive, call.root), call.send.buffer);
  co_await receives;
}

Task scatter(Team team, const Call &call) {
  if (!is_root(call)) {
    co_await team.receive(call.receive.buffer, call.root);
    co_return;
  }
  Batch sends(team.size());
  for (int rank = 0; rank < team.size(); ++rank)
    if (!is_self(call, rank)) sends.add(team.send(block(call.send, rank), rank));
  if (call.root >= 0) team.keep(call.receive.buffer, block(call.send, call.root));
  co_await sends;
}

// Every allgather and all-to-all, with all messages under way at once.
Task exchange(Team team, const Call &call) {
  const bool same_for_all = call.kind == WEFT_COLL_ALLGATHER || call.kind == WEFT_COLL_ALLGATHERV;
  const auto block_for = [&](int rank) {
    return same_for_all ? call.send.buffer : block(call.send, rank);
  };
  // Programs use these for sparse patterns, where most blocks are empty.
  const auto travels = [&](const Buffer &data, int rank) {
    return !is_self(call, rank) && (call.kind != WEFT_COLL_ALLTOALLV || size_of(data) > 0);
  };

  Batch messages(2 * static_cast<std::size_t>(team.size()));
  // Each rank begins elsewhere. On an intercommunicator, its own may exceed the other side's size.
  const int first = team.rank() % team.size();
  // Nothing is delivered before the wait, so the receives are posted in time.
  for (int step = first; step < first + team.size(); ++step) {
    const int rank = step < team.size() ? step : step - team.size();
    if (const Buffer data = block_for(rank); travels(data, rank))
      messages.add(team.send(data, rank));
  }
  for (int rank = 0; rank < team.size(); ++rank)
    if (const Buffer data = block(call.receive, rank); travels(data, rank))
      messages.add(team.receive(data, rank));
  if (is_self(call, team.rank()))
    team.keep(block(call.receive, team.rank()), block_for(team.rank()));
  co_await messages;
}

// Pairs swap in turn, so that only one block at a time needs a copy.
Task alltoall_in_place(Team team, const weft_blocks &data) {
  for (int round = 0; round < team.size(); ++round) {
    const int partner = (round + team.size() - team.rank()) % team.size();
    if (partner == team.rank()) continue;
    const Buffer swapped = block(data, partner);
    const Scratch outgoing(size_of(swapped));
    copy(outgoing, swapped);
    co_await all(team.send(outgoing, partner), team.receive(swapped, partner));
  }
}

Task neighbours(Team team, const Call &call) {
  const weft_neighbours &others = *call.neighbours;
  Batch messages(static_cast<std::size_t>(others.source_count) + others.destination_count);
  for (int index = 0; index < others.source_count; ++index)
    messages.add(team.receive(call.receive.each[index], others.sources[index]));
  for (int index = 0; index < others.destination_count; ++index)
    messages.add(team.send(call.send.each[index], others.destinations[index]));
  co_await messages;
}

} // namespace weft::basic
