// Data travel as packed bytes, so ranks may lay them out differently.
#include "algorithms.hpp"

#include "../common/partition.hpp"
#include "../common/reduction_order.hpp"

#include <weft/params.hpp>

namespace weft::sm {
namespace {

constexpr std::size_t smallest_ring_bytes = 1_KiB;
const Param<Bytes> ring_size{"ring_size",
                             512_KiB,
                             "Shared memory for each rank of a busy team.",
                             {.minimum = smallest_ring_bytes, .maximum = 1_GiB, .unanimous = true}};
const Param<std::int64_t> flat_limit{
    "flat_limit",
    16,
    "Most ranks that all read each other's lines in a barrier or a short allreduce; larger teams "
    "go through rank 0.",
    {.unanimous = true}};
const Param<Bytes> slice_threshold{
    "slice_threshold",
    2_KiB,
    "Reductions longer than this are shared out among the ranks; for two ranks, eight times this.",
    {.unanimous = true}};
const Param<Bytes> block_limit{
    "block_limit",
    64_KiB,
    "Longest block that is copied through shared memory for just one reader; longer ones go as "
    "messages.",
    {.unanimous = true}};

// Short enough for readers to start soon, and long enough to be worth a step.
constexpr std::size_t bcast_piece_bytes = 32_KiB;

using Payload = std::span<const std::byte>;

std::size_t largest_payload() { return RingAllocator::largest_payload(ring_bytes()); }

void unpack(Call &call, const Buffer &to, std::size_t offset, Payload from) {
  const std::size_t size = std::min(from.size(), size_of(to) - offset);
  if (size < from.size()) call.result = WEFT_TRUNCATED;
  if (size == 0) return;
  if (to.layout->dense)
    weft_memcpy(reinterpret_cast<std::byte *>(weft_buffer_run(&to)) + offset, from.data(), size);
  else
    weft_unpack(&to, offset, from.data(), size);
}

// Reduces all ranks' contributions in their order. This rank's is `own`; the others' begin at
// `offset` in their payloads, which are `payload_size` long. Returns false if any is not.
bool reduce_payloads(const TeamBuffers &buffers, Call &call, const Buffer &own, std::size_t offset,
                     std::size_t payload_size, const Buffer &result) {
  for (int rank = 0; rank < buffers.size(); ++rank)
    if (rank != buffers.rank() && buffers.read(rank).size() != payload_size) {
      call.result = WEFT_TRUNCATED;
      return false;
    }
  const auto packed_of = [&](int rank) { return buffers.read(rank).data() + offset; };
  LocalReduction(*call.reduction, buffers.size(), buffers.rank(), own, packed_of).into(result);
  return true;
}

// Writes all of `data` to its place in the payload, but for a part that no other rank reads.
void write_around(const TeamBuffers &buffers, const Buffer &data, std::size_t start,
                  std::size_t size) {
  buffers.write(0, data, 0, start);
  buffers.write(start + size, data, start + size, size_of(data) - start - size);
}

// Receives each other rank's payload as its block.
[[gnu::always_inline]] inline void unpack_block_of_each(const TeamBuffers &buffers, Call &call) {
  for (int rank = 0; rank < buffers.size(); ++rank)
    if (rank != buffers.rank()) unpack(call, block(call.receive, rank), 0, buffers.read(rank));
}

// These two write and read a payload that holds a block for each other rank, beginning with the one
// just ahead of its writer.
[[gnu::always_inline]] inline void publish_block_for_each(TeamBuffers &buffers, Call &call,
                                                          std::size_t block_size) {
  const Team team(call);
  for (int distance = 1; distance < team.size(); ++distance)
    buffers.write((distance - 1) * block_size, block(call.send, team.ahead(distance)), 0,
                  block_size);
  buffers.publish();
}
[[gnu::always_inline]] inline void unpack_own_block(const TeamBuffers &buffers, Call &call,
                                                    int writer, const Buffer &to) {
  const Payload payload = buffers.read(writer);
  const std::size_t others = buffers.size() - 1;
  const std::size_t size =
      payload.size() == others * size_of(to) ? size_of(to) : payload.size() / others;
  const int distance = Team(call).behind(writer);
  unpack(call, to, 0, payload.subspan((distance - 1) * size, size));
}

// Most calls take one step, in which every rank publishes and then reads what the others have. A
// kind of Exchange says how much it publishes, how, and what it does with the payloads.
//
// The other ranks mostly arrive while this one spins. A coroutine would take a quarter of such a
// call's time, so one is made only for a wait that lasts.
template <class Exchange> [[gnu::noinline]] Task read_later(TeamBuffers &buffers, Call &call) {
  co_await buffers.all_published().after_spin();
  Exchange::read(buffers, call);
  buffers.finish();
}

template <class Exchange>
[[gnu::always_inline]] inline Task publish_and_read(TeamBuffers &buffers, Call &call) {
  Exchange::publish(buffers, call);
  if (!buffers.all_published().spin()) return read_later<Exchange>(buffers, call);
  Exchange::read(buffers, call);
  buffers.finish(Exchange::has_equal_payloads);
  return Task();
}

template <class Exchange> [[gnu::noinline]] Task publish_later(TeamBuffers &buffers, Call &call) {
  co_await buffers.reserved();
  co_await publish_and_read<Exchange>(buffers, call);
}

template <class Exchange> [[gnu::flatten]] Task exchange(TeamBuffers &buffers, Call &call) {
  return buffers.try_reserve(Exchange::size(call)) ? publish_and_read<Exchange>(buffers, call)
                                                   : publish_later<Exchange>(buffers, call);
}

struct Barrier {
  static constexpr bool has_equal_payloads = true;
  static std::size_t size(const Call & /*call*/) { return 0; }
  static void publish(TeamBuffers &buffers, Call & /*call*/) { buffers.publish(); }
  static void read(const TeamBuffers & /*buffers*/, Call & /*call*/) {}
};

Task bcast_in_pieces(TeamBuffers &buffers, Call &call) {
  const Buffer &data = call.receive.buffer;
  const int root = call.kind == WEFT_COLL_BCAST ? call.root : 0;
  const std::size_t piece_bytes = std::min(bcast_piece_bytes, largest_payload());
  std::size_t offset = 0;
  do {
    if (buffers.rank() == root) {
      const std::size_t size = std::min(piece_bytes, size_of(data) - offset);
      co_await buffers.reserve(size);
      buffers.write(0, data, offset, size);
      buffers.publish();
    } else {
      co_await buffers.published_by(root);
      unpack(call, data, offset, buffers.read(root));
    }
    buffers.finish();
    offset += piece_bytes;
  } while (offset < size_of(data));
}

[[gnu::noinline]] Task receive_later(TeamBuffers &buffers, Call &call) {
  co_await buffers.published_by(call.root).after_spin();
  unpack(call, call.receive.buffer, 0, buffers.read(call.root));
  buffers.finish();
}

// As an Exchange does, a short broadcast makes a coroutine only for a wait that lasts.
Task bcast(TeamBuffers &buffers, Call &call) {
  constexpr std::size_t longest = RingAllocator::largest_payload(smallest_ring_bytes); // One piece.
  static_assert(longest <= StepBuffer::short_bytes);
  const Buffer &data = call.receive.buffer;
  if (size_of(data) > longest) return bcast_in_pieces(buffers, call);
  if (buffers.rank() != call.root) {
    if (!buffers.published_by(call.root).spin()) return receive_later(buffers, call);
    unpack(call, data, 0, buffers.read(call.root));
  } else {
    // The payload fits its slot, so a second reservation finds the same place.
    if (!buffers.try_reserve(size_of(data))) return bcast_in_pieces(buffers, call);
    buffers.write(0, data);
    buffers.publish();
  }
  buffers.finish();
  return Task();
}

Task reduce_at_root(TeamBuffers &buffers, Call &call) {
  const Buffer &own = call.send.buffer;
  if (buffers.rank() == (call.kind == WEFT_COLL_REDUCE ? call.root : 0)) {
    co_await buffers.all_published();
    reduce_payloads(buffers, call, own, 0, size_of(own), call.receive.buffer);
  } else {
    co_await buffers.reserve(size_of(own));
    buffers.write(0, own);
    buffers.publish();
  }
  buffers.finish();
}

// An allreduce, or with no data a barrier, in which only rank 0 reads every slot.
Task through_first_rank(TeamBuffers &buffers, Call &call) {
  co_await reduce_at_root(buffers, call);
  co_await bcast_in_pieces(buffers, call);
}

// Every rank does the same arithmetic in the same order, and so gets the same bits.
struct ReduceEverywhere {
  static constexpr bool has_equal_payloads = true;
  static std::size_t size(const Call &call) { return size_of(call.send.buffer); }
  static void publish(TeamBuffers &buffers, Call &call) {
    buffers.write(0, call.send.buffer);
    buffers.publish();
  }
  static void read(const TeamBuffers &buffers, Call &call) {
    reduce_payloads(buffers, call, call.send.buffer, 0, size(call), call.receive.buffer);
  }
};

// Chunk by chunk, each rank reduces its own slice, and leaves the result for those who want it in
// the place of the next rank's contribution.
Task reduce_in_slices(TeamBuffers &buffers, Call &call) {
  const int rank = buffers.rank();
  const int size = buffers.size();
  const bool wants_result = call.kind == WEFT_COLL_ALLREDUCE || rank == call.root;
  const bool others_want_it = call.kind == WEFT_COLL_ALLREDUCE || rank != call.root;
  const Buffer &input = call.send.buffer;
  const auto next = [size](int after) { return (after + 1) % size; };
  const auto chunk_count =
      static_cast<std::int64_t>(RingAllocator::largest_in_lockstep(ring_bytes())) /
      input.layout->size;
  const Scratch spare(share(slice_up_to(input, 0, chunk_count), rank, size), wants_result ? 0 : 1);

  for (std::int64_t first = 0; first < input.count; first += chunk_count) {
    const Buffer chunk = slice_up_to(input, first, chunk_count);
    const Buffer output = wants_result ? slice(call.receive.buffer, first, chunk.count) : chunk;
    const Buffer own = share(chunk, rank, size);
    const Buffer sum = wants_result ? share(output, rank, size) : slice(spare, 0, own.count);
    const std::size_t own_start = share_start(chunk.count, rank, size) * input.layout->size;

    co_await buffers.reserve(size_of(chunk));
    write_around(buffers, chunk, own_start, size_of(own));
    buffers.publish();
    co_await buffers.all_published();
    const bool sizes_agree = reduce_payloads(buffers, call, own, own_start, size_of(chunk), sum);
    if (others_want_it && sizes_agree) buffers.write_answer(next(rank), own_start, sum);
    buffers.publish_answer();

    for (int other = next(rank); wants_result && sizes_agree && other != rank;
         other = next(other)) {
      const Buffer part = share(output, other, size);
      const std::size_t start = share_start(chunk.count, other, size) * input.layout->size;
      co_await buffers.answered_by(other);
      unpack(call, part, 0, buffers.read(next(other)).subspan(start, size_of(part)));
    }
    buffers.finish();
  }
}

// Each rank reduces its own part of the vector, and so publishes only the other parts.
Task reduce_scatter(TeamBuffers &buffers, Call &call) {
  const Buffer &whole = call.send.buffer;
  const Buffer &own = call.send.each[buffers.rank()];
  std::size_t own_start = 0;
  for (const Buffer &part : std::span(call.send.each, buffers.rank())) own_start += size_of(part);
  co_await buffers.reserve(size_of(whole));
  write_around(buffers, whole, own_start, size_of(own));
  buffers.publish();
  co_await buffers.all_published();
  // In place, the result may overlap only some of this rank's operand.
  const bool needs_spare = call.in_place && own_start != 0;
  const Scratch spare(own, needs_spare ? 1 : 0);
  const Buffer result = needs_spare ? Buffer(spare) : call.receive.buffer;
  if (reduce_payloads(buffers, call, own, own_start, size_of(whole), result) && needs_spare)
    copy(call.receive.buffer, result);
  buffers.finish();
}

Task gather(TeamBuffers &buffers, Call &call) {
  if (buffers.rank() == call.root) {
    Team(call).keep(block(call.receive, call.root), call.send.buffer);
    co_await buffers.all_published();
    unpack_block_of_each(buffers, call);
  } else {
    co_await buffers.reserve(size_of(call.send.buffer));
    buffers.write(0, call.send.buffer);
    buffers.publish();
  }
  buffers.finish();
}

Task scatter(TeamBuffers &buffers, Call &call) {
  if (buffers.rank() == call.root) {
    // Only an erroneous call sends more than it receives, and the others still find it too long.
    const std::size_t size = std::min(size_of(call.send.buffer), size_of(call.receive.buffer) + 1);
    co_await buffers.reserve((buffers.size() - 1) * size);
    publish_block_for_each(buffers, call, size);
    Team(call).keep(call.receive.buffer, block(call.send, call.root));
  } else {
    co_await buffers.published_by(call.root);
    unpack_own_block(buffers, call, call.root, call.receive.buffer);
  }
  buffers.finish();
}

struct Allgather {
  static constexpr bool has_equal_payloads = false;
  // Only an erroneous allgatherv sends more than fits, and the others still find it too long.
  static std::size_t size(const Call &call) {
    return std::min(size_of(call.send.buffer), largest_payload());
  }
  static void publish(TeamBuffers &buffers, Call &call) {
    buffers.write(0, call.send.buffer, 0, size(call));
    buffers.publish();
    Team(call).keep(block(call.receive, buffers.rank()), call.send.buffer);
  }
  static void read(const TeamBuffers &buffers, Call &call) { unpack_block_of_each(buffers, call); }
};

struct Alltoall {
  static constexpr bool has_equal_payloads = true;
  static std::size_t size(const Call &call) {
    return (call.team->size - 1) * size_of(call.send.buffer);
  }
  static void publish(TeamBuffers &buffers, Call &call) {
    publish_block_for_each(buffers, call, size_of(call.send.buffer));
    Team(call).keep(block(call.receive, buffers.rank()), block(call.send, buffers.rank()));
  }
  static void read(const TeamBuffers &buffers, Call &call) {
    const Team team(call);
    for (int distance = 1; distance < team.size(); ++distance) {
      const int writer = team.behind(distance);
      unpack_own_block(buffers, call, writer, block(call.receive, writer));
    }
  }
};

constexpr Algorithm barrier = exchange<Barrier>, reduce_everywhere = exchange<ReduceEverywhere>,
                    allgather = exchange<Allgather>, alltoall = exchange<Alltoall>;

std::size_t longest_received(const Call &call) {
  std::size_t longest = 0;
  for (const Buffer &each : std::span(call.receive.each, call.team->size))
    longest = std::max(longest, size_of(each));
  return longest;
}

} // namespace

std::size_t ring_bytes() { return *ring_size & -(4 * StepBuffer::line_bytes); }

const char *name_of(Algorithm algorithm) {
  static constexpr std::pair<Algorithm, const char *> names[] = {
      {barrier, "barrier"},
      {bcast, "bcast"},
      {reduce_at_root, "reduce_at_root"},
      {through_first_rank, "through_first_rank"},
      {reduce_everywhere, "reduce_everywhere"},
      {reduce_in_slices, "reduce_in_slices"},
      {reduce_scatter, "reduce_scatter"},
      {gather, "gather"},
      {scatter, "scatter"},
      {allgather, "allgather"},
      {alltoall, "alltoall"}};
  for (const auto &[known, name] : names)
    if (known == algorithm) return name;
  return "unnamed";
}

Algorithm choose_algorithm(const Call &call) {
  const std::size_t ranks = call.team->size;
  const bool flat = call.team->size <= *flat_limit;
  const std::size_t size = call.kind == WEFT_COLL_ALLGATHERV ? longest_received(call)
                           : call.kind == WEFT_COLL_SCATTER  ? size_of(call.receive.buffer)
                                                             : size_of(call.send.buffer);
  const bool one_reader_is_worth_it = size <= *block_limit;

  switch (call.kind) {
  case WEFT_COLL_BARRIER: return flat ? barrier : through_first_rank;
  case WEFT_COLL_BCAST: return ranks > 2 || one_reader_is_worth_it ? bcast : nullptr;
  case WEFT_COLL_REDUCE:
  case WEFT_COLL_ALLREDUCE:
    // A pair's threshold is higher: slices save it only arithmetic, and cost a second wait.
    if (size > std::min(*slice_threshold * (ranks == 2 ? 8 : 1), largest_payload()))
      return size_of(slice(call.send.buffer, 0, 1)) <= largest_payload() ? reduce_in_slices
                                                                         : nullptr;
    if (call.kind == WEFT_COLL_REDUCE) return reduce_at_root;
    return flat ? reduce_everywhere : through_first_rank;
  case WEFT_COLL_REDUCE_SCATTER: return size <= largest_payload() ? reduce_scatter : nullptr;
  case WEFT_COLL_GATHER:
    return size <= largest_payload() && one_reader_is_worth_it ? gather : nullptr;
  case WEFT_COLL_SCATTER:
    return (size + 1) * (ranks - 1) <= largest_payload() && one_reader_is_worth_it ? scatter
                                                                                   : nullptr;
  case WEFT_COLL_ALLGATHER:
  case WEFT_COLL_ALLGATHERV:
    return size <= largest_payload() && (ranks > 2 || one_reader_is_worth_it) ? allgather : nullptr;
  case WEFT_COLL_ALLTOALL:
    return size * (ranks - 1) <= largest_payload() && one_reader_is_worth_it ? alltoall : nullptr;
  default: return nullptr;
  }
}

} // namespace weft::sm
