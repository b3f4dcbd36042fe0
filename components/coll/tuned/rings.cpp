// Algorithms of one step for each other rank, in which every rank is always busy.
#include "algorithms.hpp"

#include "../common/partition.hpp"
#include "../common/reduction_order.hpp"

#include <weft/params.hpp>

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

// Each rank collects everybody's operands for its own part, and reduces them into `result`. Long
// parts go in pieces, which bounds the memory that the operands take.
template <class PartOf>
Task reduce_own_part(Team team, const weft_reduction &reduction, PartOf part_of, Buffer result) {
  const auto piece_bytes = static_cast<std::int64_t>(std::max(8_MiB / team.size(), 64_KiB));
  const std::int64_t length = 1 + piece_bytes / std::max<std::int64_t>(result.layout->size, 1);
  std::int64_t longest = 0;
  for (int rank = 0; rank < team.size(); ++rank) longest = std::max(longest, part_of(rank).count);
  const PackedBlocks operands(size_of(slice_up_to(result, 0, length)), team.size());
  const auto packed_of = [&](int rank) { return operands.at(rank).base; };

  for (std::int64_t first = 0; first < longest; first += length) {
    const auto piece_of = [first, length](const Buffer &part) {
      return slice_up_to(part, std::min(first, part.count), length);
    };
    const Buffer own = piece_of(part_of(team.rank()));
    for (int distance = 1; distance < team.size(); ++distance) {
      const int to = team.ahead(distance);
      const int from = team.behind(distance);
      co_await all(team.send(piece_of(part_of(to)), to),
                   team.receive(bytes(packed_of(from), size_of(own)), from));
    }
    LocalReduction(reduction, team.size(), team.rank(), own, packed_of).into(piece_of(result));
  }
}

} // namespace

Task allgather_ring(Team team, const Call &call) {
  team.keep(block(call.receive, team.rank()), call.send.buffer);
  return circulate(team, [&call](int rank) { return block(call.receive, rank); });
}

// Each rank reduces one share, and the results go round the ring.
Task allreduce_ring(Team team, const Call &call) {
  const auto input = shares_of(call.send.buffer, team);
  const auto output = shares_of(call.receive.buffer, team);
  co_await reduce_own_part(team, *call.reduction, input, output(team.rank()));
  co_await circulate(team, output);
}

Task bcast_scatter_allgather(Team team, const Call &call) {
  const bool is_root = team.rank() == call.root;
  const PackedBytes packed(call.receive.buffer, is_root);
  const auto part_of = shares_of(packed.run(), team);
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
  packed.deliver();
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
  const auto part_of = [&call](int rank) { return call.send.each[rank]; };
  // In place, the result would overwrite parts that have yet to be sent.
  const Scratch spare(call.receive.buffer, call.in_place ? 1 : 0);
  const Buffer &sum = call.in_place ? spare : call.receive.buffer;
  co_await reduce_own_part(team, *call.reduction, part_of, sum);
  copy(call.receive.buffer, sum);
}

} // namespace weft::tuned
