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
    "Reductions longer than this are shared out among the ranks. The threshold is eight times as "
    "high for two ranks, and up to that for a reduce to one root.",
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

// Rank 0 stands in for the root of a call that has none.
int root_of(const Call &call) { return has_root(call) ? call.root : 0; }

void publish(TeamBuffers &buffers, const Buffer &data) {
  buffers.write(0, data);
  buffers.publish();
}

void unpack(Call &call, const Buffer &to, std::size_t offset, Payload from) {
  const std::size_t size = std::min(from.size(), size_of(to) - std::min(offset, size_of(to)));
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
  if (own.count == 0) return true; // It may be a barrier, which has no reduction.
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

// Receives each other rank's payload as its block, from `offset` on.
[[gnu::always_inline]] inline void unpack_block_of_each(const TeamBuffers &buffers, Call &call,
                                                        std::size_t offset = 0) {
  for (int rank = 0; rank < buffers.size(); ++rank)
    if (rank != buffers.rank()) unpack(call, block(call.receive, rank), offset, buffers.read(rank));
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

// Most calls take one step. A kind of call says who publishes and reads in it, and has:
//
//   size(call)             what a rank that publishes needs room for
//   begin(buffers, call)   publishes, and does what needs no other rank
//   read(buffers, call)    uses the payloads of the writers
struct AmongAll {
  static bool publishes(const Call & /*call*/) { return true; }
  static bool reads(const Call & /*call*/) { return true; }
  static StepWait writers(TeamBuffers &buffers, const Call & /*call*/) {
    return buffers.all_published();
  }
};
struct ToRoot : AmongAll {
  static bool publishes(const Call &call) { return call.team->rank != root_of(call); }
  static bool reads(const Call &call) { return !publishes(call); }
};
struct FromRoot {
  static bool publishes(const Call &call) { return call.team->rank == root_of(call); }
  static bool reads(const Call &call) { return !publishes(call); }
  static StepWait writers(TeamBuffers &buffers, const Call &call) {
    return buffers.published_by(root_of(call));
  }
};

// The other ranks mostly arrive while this one spins. A coroutine would take a quarter of such a
// call's time, so one is made only for a wait that lasts.
template <class Kind> [[gnu::noinline]] Task read_later(TeamBuffers &buffers, Call &call) {
  co_await Kind::writers(buffers, call).after_spin();
  Kind::read(buffers, call);
  buffers.finish(Kind::size(call));
}

template <class Kind>
[[gnu::always_inline]] inline Task publish_and_read(TeamBuffers &buffers, Call &call) {
  Kind::begin(buffers, call);
  if (Kind::reads(call)) {
    if (!Kind::writers(buffers, call).spin()) return read_later<Kind>(buffers, call);
    Kind::read(buffers, call);
  }
  buffers.finish(Kind::size(call));
  return Task();
}

template <class Kind> [[gnu::noinline]] Task publish_later(TeamBuffers &buffers, Call &call) {
  co_await buffers.reserved();
  co_await publish_and_read<Kind>(buffers, call);
}

template <class Kind> [[gnu::flatten]] Task one_step(TeamBuffers &buffers, Call &call) {
  if (Kind::publishes(call) && !buffers.try_reserve(Kind::size(call)))
    return publish_later<Kind>(buffers, call);
  return publish_and_read<Kind>(buffers, call);
}

struct Barrier : AmongAll {
  static std::size_t size(const Call & /*call*/) { return 0; }
  static void begin(TeamBuffers &buffers, Call & /*call*/) { buffers.publish(); }
  static void read(const TeamBuffers & /*buffers*/, Call & /*call*/) {}
};

Task bcast_in_pieces(TeamBuffers &buffers, Call &call) {
  const Buffer &data = call.receive.buffer;
  const int root = root_of(call);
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
    buffers.finish(piece_bytes);
    offset += piece_bytes;
  } while (offset < size_of(data));
}

// A broadcast that fits one piece.
struct Bcast : FromRoot {
  static std::size_t size(const Call &call) { return size_of(call.receive.buffer); }
  static void begin(TeamBuffers &buffers, Call &call) {
    if (publishes(call)) publish(buffers, call.receive.buffer);
  }
  static void read(const TeamBuffers &buffers, Call &call) {
    unpack(call, call.receive.buffer, 0, buffers.read(root_of(call)));
  }
};

Task bcast(TeamBuffers &buffers, Call &call) {
  const bool is_one_piece = Bcast::size(call) <= std::min(bcast_piece_bytes, largest_payload());
  return is_one_piece ? one_step<Bcast>(buffers, call) : bcast_in_pieces(buffers, call);
}

// Every rank that reads does the same arithmetic in the same order, and so gets the same bits.
template <class Direction> struct Reduce : Direction {
  static std::size_t size(const Call &call) { return size_of(call.send.buffer); }
  static void begin(TeamBuffers &buffers, Call &call) {
    if (Direction::publishes(call)) publish(buffers, call.send.buffer);
  }
  static void read(const TeamBuffers &buffers, Call &call) {
    reduce_payloads(buffers, call, call.send.buffer, 0, size(call), call.receive.buffer);
  }
};

// An allreduce, or with no data a barrier, in which only rank 0 reads every slot.
Task through_first_rank(TeamBuffers &buffers, Call &call) {
  co_await one_step<Reduce<ToRoot>>(buffers, call);
  co_await bcast(buffers, call);
}

// Only pairs scan here. With more ranks the grouping of the operands, and so their rounding, would
// change when this component takes over from another.
struct ScanOfPair : FromRoot {
  static std::size_t size(const Call &call) { return size_of(call.send.buffer); }
  static void begin(TeamBuffers &buffers, Call &call) {
    if (!publishes(call)) return;
    publish(buffers, call.send.buffer);
    if (call.kind == WEFT_COLL_SCAN) copy(call.receive.buffer, call.send.buffer);
  }
  static void read(const TeamBuffers &buffers, Call &call) {
    if (call.kind == WEFT_COLL_SCAN)
      reduce_payloads(buffers, call, call.send.buffer, 0, size(call), call.receive.buffer);
    else if (buffers.read(0).size() == size(call))
      unpack(call, call.receive.buffer, 0, buffers.read(0));
    else
      call.result = WEFT_TRUNCATED;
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
    buffers.finish(size_of(chunk));
  }
}

// Each rank reduces its own part of the vector, and so publishes only the other parts. A vector
// that is too long for one step goes as a piece of every part at a time.
Task reduce_scatter(TeamBuffers &buffers, Call &call) {
  const std::span parts(call.send.each, buffers.size());
  const Buffer &own_part = parts[buffers.rank()];
  const std::int64_t longest = std::ranges::max(parts, {}, &Buffer::count).count;
  const std::int64_t piece_count =
      size_of(call.send.buffer) <= largest_payload()
          ? longest
          : static_cast<std::int64_t>(largest_payload() / parts.size()) / own_part.layout->size;
  // In place, the result may overlap only some of this rank's operand.
  const bool needs_spare = call.in_place && own_part.base != call.receive.buffer.base;
  const Scratch spare(slice_up_to(own_part, 0, piece_count), needs_spare ? 1 : 0);
  std::int64_t first = 0;
  do {
    const auto piece_of = [&](const Buffer &part) {
      return slice_up_to(part, std::min(first, part.count), piece_count);
    };
    std::size_t size = 0, own_start = 0;
    for (const Buffer &part : parts) size += size_of(piece_of(part));
    co_await buffers.reserve(size);
    for (std::size_t position = 0; const Buffer &part : parts) {
      if (&part == &own_part)
        own_start = position;
      else
        buffers.write(position, piece_of(part));
      position += size_of(piece_of(part));
    }
    buffers.publish();
    co_await buffers.all_published();
    const Buffer own = piece_of(own_part), result = piece_of(call.receive.buffer);
    const Buffer sum = needs_spare ? slice(spare, 0, own.count) : result;
    if (reduce_payloads(buffers, call, own, own_start, size, sum)) copy(result, sum);
    buffers.finish(size);
    first += piece_count;
  } while (first < longest);
}

struct Gather : ToRoot {
  static std::size_t size(const Call &call) { return size_of(call.send.buffer); }
  static void begin(TeamBuffers &buffers, Call &call) {
    if (publishes(call))
      publish(buffers, call.send.buffer);
    else
      Team(call).keep(block(call.receive, call.root), call.send.buffer);
  }
  static void read(const TeamBuffers &buffers, Call &call) { unpack_block_of_each(buffers, call); }
};

struct Scatter : FromRoot {
  // Only an erroneous root sends more than it receives, and the others still find it too long.
  static std::size_t block_size(const Call &call) {
    const std::size_t received = size_of(call.receive.buffer);
    return publishes(call) ? std::min(size_of(call.send.buffer), received + 1) : received;
  }
  static std::size_t size(const Call &call) { return (call.team->size - 1) * block_size(call); }
  static void begin(TeamBuffers &buffers, Call &call) {
    if (!publishes(call)) return;
    publish_block_for_each(buffers, call, block_size(call));
    Team(call).keep(call.receive.buffer, block(call.send, call.root));
  }
  static void read(const TeamBuffers &buffers, Call &call) {
    unpack_own_block(buffers, call, call.root, call.receive.buffer);
  }
};

struct Allgather : AmongAll {
  // Only an erroneous allgatherv sends more than fits, and the others still find it too long.
  static std::size_t size(const Call &call) {
    return std::min(size_of(call.send.buffer), largest_payload());
  }
  static void begin(TeamBuffers &buffers, Call &call) {
    buffers.write(0, call.send.buffer, 0, size(call));
    buffers.publish();
    Team(call).keep(block(call.receive, buffers.rank()), call.send.buffer);
  }
  static void read(const TeamBuffers &buffers, Call &call) { unpack_block_of_each(buffers, call); }
};

std::size_t longest_received(const Call &call) {
  if (call.receive.each == nullptr) return size_of(call.receive.buffer);
  std::size_t longest = 0;
  for (const Buffer &each : std::span(call.receive.each, call.team->size))
    longest = std::max(longest, size_of(each));
  return longest;
}

Task allgather_in_pieces(TeamBuffers &buffers, Call &call) {
  const Buffer &own = call.send.buffer;
  const std::size_t longest = longest_received(call), piece_bytes = largest_payload();
  for (std::size_t offset = 0; offset < longest; offset += piece_bytes) {
    const std::size_t size = std::min(piece_bytes, size_of(own) - std::min(offset, size_of(own)));
    co_await buffers.reserve(size);
    buffers.write(0, own, offset, size);
    buffers.publish();
    if (offset == 0) Team(call).keep(block(call.receive, buffers.rank()), own);
    co_await buffers.all_published();
    unpack_block_of_each(buffers, call, offset);
    buffers.finish(piece_bytes);
  }
}

struct Alltoall : AmongAll {
  static std::size_t size(const Call &call) {
    return (call.team->size - 1) * size_of(call.send.buffer);
  }
  static void begin(TeamBuffers &buffers, Call &call) {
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

constexpr Algorithm barrier = one_step<Barrier>, reduce_at_root = one_step<Reduce<ToRoot>>,
                    reduce_everywhere = one_step<Reduce<AmongAll>>, scan = one_step<ScanOfPair>,
                    gather = one_step<Gather>, scatter = one_step<Scatter>,
                    allgather = one_step<Allgather>, alltoall = one_step<Alltoall>;

// Slices cost a second wait, and save a pair only arithmetic. They also make every rank wait in a
// reduce, where otherwise only the root does, so that root may read more.
std::size_t longest_unsliced(const Call &call) {
  constexpr int highest_factor = 8, most_read_by_root = 64; // Multiples of slice_threshold.
  const int others = call.team->size - 1;
  int factor = others == 1 ? highest_factor : 1;
  if (call.kind == WEFT_COLL_REDUCE)
    factor = std::clamp(most_read_by_root / others, 1, highest_factor);
  return std::min(*slice_threshold * factor, largest_payload());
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
      {scan, "scan"},
      {gather, "gather"},
      {scatter, "scatter"},
      {allgather, "allgather"},
      {allgather_in_pieces, "allgather_in_pieces"},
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
    if (size > longest_unsliced(call))
      return size_of(slice(call.send.buffer, 0, 1)) <= largest_payload() ? reduce_in_slices
                                                                         : nullptr;
    if (call.kind == WEFT_COLL_REDUCE) return reduce_at_root;
    return flat ? reduce_everywhere : through_first_rank;
  case WEFT_COLL_REDUCE_SCATTER:
    // A step must have room for all of the vector, or for an element of every part.
    return std::min(size, ranks * size_of(slice(call.send.buffer, 0, 1))) <= largest_payload()
               ? reduce_scatter
               : nullptr;
  case WEFT_COLL_SCAN:
  case WEFT_COLL_EXSCAN: return ranks == 2 && size <= longest_unsliced(call) ? scan : nullptr;
  case WEFT_COLL_GATHER:
    return size <= largest_payload() && one_reader_is_worth_it ? gather : nullptr;
  case WEFT_COLL_SCATTER:
    return (size + 1) * (ranks - 1) <= largest_payload() && one_reader_is_worth_it ? scatter
                                                                                   : nullptr;
  case WEFT_COLL_ALLGATHER:
  case WEFT_COLL_ALLGATHERV:
    if (ranks == 2 && !one_reader_is_worth_it) return nullptr;
    return size <= largest_payload() ? allgather : allgather_in_pieces;
  case WEFT_COLL_ALLTOALL:
    return size * (ranks - 1) <= largest_payload() && one_reader_is_worth_it ? alltoall : nullptr;
  default: return nullptr;
  }
}

} // namespace weft::sm
