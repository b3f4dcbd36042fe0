#include "collectives.hpp"

#include <weft/buffers.hpp>

#include <algorithm>

namespace weft::check {
namespace {

// Which of a call's sides matter on this rank, and how many blocks each has.
struct Shape {
  bool has_root = false, blocks_differ = false;
  std::int32_t sent = 1, received = 1;
};

Shape shape_of(const weft_coll_call &call, const weft_context &context) {
  const std::int32_t all = context.size;
  const bool is_root = call.root == context.rank;
  const std::int32_t at_root = is_root ? 1 : 0;
  switch (call.kind) {
  case WEFT_COLL_BARRIER: return {.sent = 0, .received = 0};
  case WEFT_COLL_BCAST: return {true, false, at_root, 1 - at_root};
  case WEFT_COLL_REDUCE: return {true, false, 1, at_root};
  case WEFT_COLL_GATHER:
  case WEFT_COLL_GATHERV: return {true, call.kind == WEFT_COLL_GATHERV, 1, at_root * all};
  case WEFT_COLL_SCATTER:
  case WEFT_COLL_SCATTERV: return {true, call.kind == WEFT_COLL_SCATTERV, at_root * all, 1};
  case WEFT_COLL_ALLGATHER:
  case WEFT_COLL_ALLGATHERV: return {false, call.kind == WEFT_COLL_ALLGATHERV, 1, all};
  case WEFT_COLL_ALLTOALL:
  case WEFT_COLL_ALLTOALLV: return {false, call.kind == WEFT_COLL_ALLTOALLV, all, all};
  case WEFT_COLL_NEIGHBOURS:
    return {false, true, call.neighbours->destination_count, call.neighbours->source_count};
  default: return {};
  }
}

void add_uses(BufferUses &uses, const weft_blocks &side, std::int32_t blocks, bool is_written) {
  if (side.each == nullptr || side.buffer.count != 0)
    uses.push_back({Footprint(side.buffer, blocks), is_written});
  else
    for (const weft_buffer &block : std::span(side.each, blocks))
      uses.push_back({Footprint(block), is_written});
}

BufferUses uses_of(const weft_coll_call &call, const Shape &shape) {
  // In place, a scatter only reads. Any other call may write wherever it reads.
  const bool scatters = call.kind == WEFT_COLL_SCATTER || call.kind == WEFT_COLL_SCATTERV;
  BufferUses uses;
  if (!call.in_place || scatters) add_uses(uses, call.send, shape.sent, false);
  if (!call.in_place || !scatters) add_uses(uses, call.receive, shape.received, true);
  std::erase_if(uses, [](const BufferUse &use) { return use.memory.empty(); });
  return uses;
}

std::uint64_t mix(std::uint64_t left, std::uint64_t right) {
  const std::uint64_t product =
      (left + 0x2545'f491'4f6c'dd1d + (right << 1U)) * 0x9e37'79b9'7f4a'7c15;
  return product ^ (product >> 29U);
}

// `sign` is 1 for a block that is sent, and -1 for one that is received.
void add_to_balance(Collective &event, const weft_buffer &block, const weft_type *type,
                    std::int32_t from, std::int32_t to, int sign) {
  const std::uint64_t size = size_of(block);
  if (size == 0) return;
  const std::uint64_t signature =
      type != nullptr ? weft_type_signature(type, size) : WEFT_ANY_SIGNATURE;
  const std::uint64_t pair = weight_of_pair(from, to);
  event.balance_of_sizes += sign * pair * size;
  event.balance_of_types += sign * mix(mix(pair, signature), 0);
  event.knows_types &= signature != WEFT_ANY_SIGNATURE;
}

void balance(Collective &event, const weft_coll_call &call, const Shape &shape,
             const weft_context &context, const weft_type *send_type,
             const weft_type *receive_type) {
  const auto block_of = [](const weft_blocks &side, std::int32_t index) {
    return side.each != nullptr ? side.each[index] : side.buffer;
  };
  const weft_neighbours *neighbours = call.neighbours;
  // An allgather sends its one block to all.
  const std::int32_t sent = call.kind == WEFT_COLL_ALLGATHERV ? context.size : shape.sent;
  for (std::int32_t index = 0; index < sent; ++index) {
    std::int32_t to = call.kind == WEFT_COLL_GATHERV ? call.root : index;
    if (neighbours != nullptr) to = neighbours->destinations[index];
    add_to_balance(event, block_of(call.send, index), send_type, context.rank, to, 1);
  }
  for (std::int32_t index = 0; index < shape.received; ++index) {
    std::int32_t from = call.kind == WEFT_COLL_SCATTERV ? call.root : index;
    if (neighbours != nullptr) from = neighbours->sources[index];
    add_to_balance(event, block_of(call.receive, index), receive_type, from, context.rank, -1);
  }
}

} // namespace

std::uint64_t weight_of_pair(std::int32_t from, std::int32_t to) {
  return mix(mix(mix(from, 0), to), 0) | 1U;
}

Amount amount_of(const weft_data &data, EventLog &log) {
  if (data.type == nullptr) return {};
  const std::uint64_t size = size_of(data.buffer);
  return {size, weft_type_signature(data.type, size), data.buffer.count,
          log.id_of(weft_type_name(data.type))};
}

CollectiveCall CollectiveDescriber::describe(const weft_call &call,
                                             const weft_collective &collective) {
  const weft_context &context = *call.context;
  const weft_coll_call &details = *collective.call;
  if (collective.has_two_sides) return {};
  const Shape shape = shape_of(details, context);
  const auto [known, is_new] = contexts_.try_emplace(context.id);
  if (is_new)
    known->second.spans_jobs =
        std::any_of(context.peers, context.peers + context.size, weft_peer_is_guest);
  if (known->second.spans_jobs) return {.uses = uses_of(details, shape)};

  Collective event{
      .id = {context.id, context.peers[0], details.flags, known->second.calls[details.flags]++},
      .members = context.size,
      .rank = context.rank,
      .root = shape.has_root ? details.root : WEFT_NO_RANK,
      .kind = details.kind,
      .call = log_.id_of(call),
      .operation = log_.id_of(collective.operation != nullptr ? collective.operation : ""),
      .knows_types = true};
  // A side that is in place, and that of a broadcast's root, has the other's type.
  const bool has_one_type = details.in_place || details.kind == WEFT_COLL_BCAST;
  weft_type *send_type = collective.send_type, *receive_type = collective.receive_type;
  if (has_one_type && send_type == nullptr) send_type = receive_type;
  if (has_one_type && receive_type == nullptr) receive_type = send_type;
  if (shape.blocks_differ) {
    balance(event, details, shape, context, send_type, receive_type);
  } else {
    if (shape.sent != 0) event.sent = amount_of({details.send.buffer, send_type}, log_);
    if (shape.received != 0 && collective.operation == nullptr)
      event.received = amount_of({details.receive.buffer, receive_type}, log_);
  }
  return {event, uses_of(details, shape)};
}

} // namespace weft::check
