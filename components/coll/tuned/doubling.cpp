// Algorithms whose partners are twice as far away at each step.
#include "algorithms.hpp"

#include "../common/partition.hpp"
#include "../common/reduction_order.hpp"

namespace weft::tuned {
namespace {

// A hypercube whose corners are the places of ReductionOrder. Where two ranks share a place, the
// lower one hands its operand to the higher, its twin, which acts for both.
struct Cube {
  explicit Cube(const Team &team, const weft_reduction &reduction)
      : team(team), reduction(&reduction), order(team.size()), size(order.place_count()),
        place(order.place_of(team.rank())) {}

  bool has_twin() const { return order.is_paired(team.rank()); }
  bool is_lower(int bit) const { return (place & bit) == 0; }
  int partner(int bit) const { return order.first_rank_at((place ^ bit) + 1) - 1; }

  void merge(int bit, const Buffer &own, const Buffer &incoming, const Buffer &result) const {
    combine_in_order(*reduction, team.rank(), own, partner(bit), incoming, result);
  }

  Team team;
  const weft_reduction *reduction;
  ReductionOrder order;
  int size, place;
};

// An allreduce within a cube, over its dimensions from `bit` up.
using CubeAllreduce = Task (*)(const Cube &cube, int bit, Buffer from, Buffer to, Buffer incoming);

Task swap_wholes(const Cube &cube, int bit, Buffer from, Buffer to, Buffer incoming) {
  for (; bit < cube.size; bit *= 2, from = to) {
    const int partner = cube.partner(bit);
    co_await all(cube.team.send(from, partner), cube.team.receive(incoming, partner));
    cube.merge(bit, from, incoming, to);
  }
}

// Partners each take one half, have it reduced in the remaining dimensions, and swap the results:
// a reduce-scatter on the way down, and an allgather on the way back.
Task swap_halves(const Cube &cube, int bit, Buffer from, Buffer to, Buffer incoming) {
  const auto half = [](const Buffer &whole, bool lower) {
    const std::int64_t middle = whole.count / 2;
    return lower ? slice(whole, 0, middle) : slice(whole, middle, whole.count - middle);
  };
  const Team &team = cube.team;
  const int partner = cube.partner(bit);
  const bool lower = cube.is_lower(bit);
  const Buffer kept = half(to, lower);
  incoming.count = kept.count;

  co_await all(team.send(half(from, !lower), partner), team.receive(incoming, partner));
  cube.merge(bit, half(from, lower), incoming, kept);
  if (2 * bit < cube.size) co_await swap_halves(cube, 2 * bit, kept, kept, incoming);
  co_await all(team.send(kept, partner), team.receive(half(to, !lower), partner));
}

Task allreduce(Team team, const Call &call, Buffer to, CubeAllreduce within_cube) {
  const Cube cube(team, *call.reduction);
  Buffer from = call.send.buffer;
  const int twin = team.rank() ^ 1;
  if (cube.has_twin() && team.rank() < twin) {
    co_await team.send(from, twin);
    co_await team.receive(to, twin);
    co_return;
  }

  const Scratch incoming(to);
  if (cube.has_twin()) {
    co_await team.receive(incoming, twin);
    combine(*call.reduction, incoming, from, to);
    from = to;
  }
  co_await within_cube(cube, 1, from, to, incoming);
  if (cube.has_twin()) co_await team.send(to, twin);
}

} // namespace

Task allreduce_recursive_doubling(Team team, const Call &call) {
  return allreduce(team, call, call.receive.buffer, swap_wholes);
}

Task allreduce_halving_doubling(Team team, const Call &call) {
  return allreduce(team, call, call.receive.buffer, swap_halves);
}

// Every rank gets the result, but none moves more than a few times the vector.
Task reduce_halving_doubling(Team team, const Call &call) {
  const bool is_root = team.rank() == call.root;
  const Scratch unwanted(call.send.buffer, is_root ? 0 : 1);
  co_await allreduce(team, call, is_root ? call.receive.buffer : unwanted, swap_halves);
}

Task reduce_scatter_recursive_doubling(Team team, const Call &call) {
  const Scratch whole(call.send.buffer);
  co_await allreduce(team, call, whole, swap_wholes);
  std::int64_t first = 0;
  for (int rank = 0; rank < team.rank(); ++rank) first += call.send.each[rank].count;
  copy(call.receive.buffer, slice(whole, first, call.receive.buffer.count));
}

Task scan_recursive_doubling(Team team, const Call &call) {
  const bool inclusive = call.kind == WEFT_COLL_SCAN;
  const Buffer &result = call.receive.buffer;
  const Scratch incoming(call.send.buffer);
  const Scratch spare(call.send.buffer, inclusive ? 0 : 1);
  // The reduction over the last `distance` ranks.
  const Buffer &partial = inclusive ? result : spare;
  copy(partial, call.send.buffer);

  Batch step(2);
  for (int distance = 1; distance < team.size(); distance *= 2) {
    const bool receives = team.rank() >= distance;
    if (team.rank() + distance < team.size()) step.add(team.send(partial, team.ahead(distance)));
    if (receives) step.add(team.receive(incoming, team.behind(distance)));
    co_await step;
    if (!receives) continue;
    combine(*call.reduction, incoming, partial, partial);
    if (inclusive) continue;
    if (distance == 1)
      copy(result, incoming);
    else
      combine(*call.reduction, incoming, result, result);
  }
}

// Each rank collects the blocks of the ranks ahead of it, twice as many at each step.
Task allgather_bruck(Team team, const Call &call) {
  const PackedBlocks held(size_of(call.receive.buffer), team.size());
  team.keep(held.at(0), call.send.buffer);
  for (int distance = 1; distance < team.size(); distance *= 2) {
    const int count = std::min(distance, team.size() - distance);
    co_await all(team.send(held.at(0, count), team.behind(distance)),
                 team.receive(held.at(distance, count), team.ahead(distance)));
  }
  for (int index = 0; index < team.size(); ++index)
    copy(block(call.receive, team.ahead(index)), held.at(index));
}

// A block's index is how far it has to go, and it makes one hop for each bit of that.
Task alltoall_bruck(Team team, const Call &call) {
  const std::size_t block_size = size_of(call.receive.buffer);
  const PackedBlocks held(block_size, team.size());
  const PackedBlocks outgoing(block_size, team.size() / 2);
  const PackedBlocks incoming(block_size, team.size() / 2);
  for (int index = 0; index < team.size(); ++index)
    team.keep(held.at(index), block(call.send, team.ahead(index)));

  for (int bit = 1; bit < team.size(); bit *= 2) {
    int count = 0;
    for (int index = bit; index < team.size(); index = (index + 1) | bit)
      copy(outgoing.at(count++), held.at(index));
    co_await all(team.send(outgoing.at(0, count), team.ahead(bit)),
                 team.receive(incoming.at(0, count), team.behind(bit)));
    count = 0;
    for (int index = bit; index < team.size(); index = (index + 1) | bit)
      copy(held.at(index), incoming.at(count++));
  }
  for (int index = 0; index < team.size(); ++index)
    copy(block(call.receive, team.behind(index)), held.at(index));
}

} // namespace weft::tuned
