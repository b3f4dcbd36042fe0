#include "mpi/collectives/fingerprint.hpp"

namespace weft::mpi {
namespace {

AgreedArguments total_of(const BlockList &list) {
  Count total = 0;
  for (const Buffer &block : list.blocks) total += block.count;
  return {list.type.get(), total};
}

std::uint64_t hash_of_sizes(const BlockList &list) {
  std::uint64_t hash = 0;
  for (const Buffer &block : list.blocks) hash = (hash + size_of(block)) * call_log::mixer;
  return hash;
}

AgreedArguments data_within_group(const Operation &operation) {
  const Call &call = operation.call;
  switch (call.kind) {
  case WEFT_COLL_REDUCE_SCATTER:
    return {.type = operation.reduction.type.get(),
            .count = call.send.buffer.count,
            .partition = hash_of_sizes(operation.lists->send)};
  case WEFT_COLL_ALLGATHERV: return total_of(operation.lists->receive);
  case WEFT_COLL_GATHERV:
    if (operation.lists) return total_of(operation.lists->receive);
    return {operation.send_type.get(), call.send.buffer.count};
  case WEFT_COLL_SCATTERV:
    if (operation.lists) return total_of(operation.lists->send);
    return {operation.receive_type.get(), call.receive.buffer.count};
  default: return {}; // Each pair of ranks may have its own amount and type.
  }
}

} // namespace

std::uint32_t summarize_irregular(call_log::Record &record, const Operation &operation) {
  const weft_coll_kind kind = operation.call.kind;
  const Op *op = operation.reduction.op.get();
  // The two groups pass different roots and amounts, and the root's neighbours no operation.
  if (operation.comm->is_inter())
    return summarize_arguments(record, kind, {.op = kind == WEFT_COLL_REDUCE ? nullptr : op});
  AgreedArguments agreed = data_within_group(operation);
  agreed.op = op;
  agreed.root = operation.call.root;
  agreed.amounts_may_differ = kind == WEFT_COLL_GATHERV || kind == WEFT_COLL_SCATTERV;
  return summarize_arguments(record, kind, agreed);
}

} // namespace weft::mpi
