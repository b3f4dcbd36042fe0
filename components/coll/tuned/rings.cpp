// Algorithms of one step for each other rank, in which every rank is always busy.
#include "algorithms.hpp"

namespace weft::tuned {
namespace {

// Each rank begins with its own part, and ends with all.
template <class PartOf> Task circulate(Team team, PartOf part_of) {
  for (int step = 0; step + 1 < team.size(); ++step)
    co_await all(team.send(part_of(team.behind(step)), team.ahead(1)),
                 team.receive(part_of(team.behind(step + 1)), team.behind(1)));
}

auto shares_of(const Buffer &whole, const Team &team) {
  return [whole, size = team.size()](int rank) { return share(whole, rank, size); };
}

} // namespace

Task allgather_ring(Team team, const Call &call) {
  team.keep(block(call.receive, team.rank()), call.send.buffer);
  return circulate(team, [&call](int rank) { return block(call.receive, rank); });
}

// Each share goes round once to gather its sum, and once more to hand it out.
Task allreduce_ring(Team team, const Call &call) {
  const auto input = shares_of(call.send.buffer, team);
  const auto output = shares_of(call.receive.buffer, team);
  const Scratch room(input(0)); // No share is larger.
  Buffer outgoing = input(team.behind(1));
  for (int step = 2; step <= team.size(); ++step) {
    const int owner = team.behind(step);
    const Buffer incoming = slice(room, 0, input(owner).count);
    co_await all(team.send(outgoing, team.ahead(1)), team.receive(incoming, team.behind(1)));
    outgoing = output(owner);
    combine(*call.reduction, incoming, input(owner), outgoing);
  }
  co_await circulate(team, output);
}

Task bcast_scatter_allgather(Team team, const Call &call) {
  const bool is_root = team.rank() == call.root;
  const Stream stream(call.receive.buffer, is_root);
  const auto part_of = shares_of(stream.run(), team);
  const bool passes_on = team.ahead(1) != call.root; // The root's buffer is only ever read.

  Batch messages(team.size());
  if (!is_root) messages.add(team.receive(part_of(team.rank()), call.root));
  for (int distance = 1; is_root && distance < team.size(); ++distance)
    messages.add(team.send(part_of(team.ahead(distance)), team.ahead(distance)));
  co_await messages;

  for (int step = 0; step + 1 < team.size(); ++step) {
    if (passes_on) messages.add(team.send(part_of(team.behind(step)), team.ahead(1)));
    if (!is_root) messages.add(team.receive(part_of(team.behind(step + 1)), team.behind(1)));
    co_await messages;
  }
  stream.deliver();
}

Task alltoall_pairwise(Team team, const Call &call) {
  for (int distance = 1; distance < team.size(); ++distance) {
    const int to = team.ahead(distance);
    const int from = team.behind(distance);
    co_await all(team.send(block(call.send, to), to),
                 team.receive(block(call.receive, from), from));
  }
  team.keep(block(call.receive, team.rank()), block(call.send, team.rank()));
}

Task reduce_scatter_pairwise(Team team, const Call &call) {
  Buffer partial = call.send.each[team.rank()];
  const Scratch incoming(partial);
  // In place, the result would overwrite parts that have yet to be sent.
  const Scratch spare(partial, call.in_place ? 1 : 0);
  const Buffer &sum = call.in_place ? spare : call.receive.buffer;
  for (int distance = 1; distance < team.size(); ++distance) {
    const int to = team.ahead(distance);
    co_await all(team.send(call.send.each[to], to), team.receive(incoming, team.behind(distance)));
    combine(*call.reduction, incoming, partial, sum);
    partial = sum;
  }
  copy(call.receive.buffer, sum);
}

} // namespace weft::tuned
