// Enters the program's collective calls in the call log, so that ranks which disagree are stopped.
#pragma once

#include "framework/base/report/call_site.hpp"
#include "framework/progress/lock.hpp"
#include "framework/teams/call_log.hpp"
#include "mpi/collectives/operation.hpp"

namespace weft::mpi {

// The data of a call that all ranks must describe alike, if there are any.
struct AgreedData {
  const Datatype *type = nullptr;
  Count count = 0;
  bool amount_is_agreed = true;
};

// A buffer that has been staged from a device counts bytes, and no longer elements.
inline AgreedData agreed_data_of(const Datatype *type, const Buffer &buffer) {
  if (type == nullptr || buffer.layout == &type->layout() || type->size() == 0) [[likely]]
    return {type, buffer.count};
  return {type, static_cast<Count>(size_of(buffer)) / type->size()};
}

// For the kinds whose blocks differ from rank to rank.
AgreedData agreed_data_of_lists(const Operation &operation);

inline AgreedData agreed_data_of(const Operation &operation) {
  const Call &call = operation.call;
  if (operation.lists) return agreed_data_of_lists(operation);
  if (operation.reduction.type) return {operation.reduction.type.get(), call.send.buffer.count};
  // With MPI_IN_PLACE, or where a side is not significant, only the other side has a type.
  if (operation.receive_type)
    return agreed_data_of(operation.receive_type.get(), call.receive.buffer);
  return agreed_data_of(operation.send_type.get(), call.send.buffer);
}

constexpr bool has_root(weft_coll_kind kind) {
  return (kind >= WEFT_COLL_BCAST && kind <= WEFT_COLL_SCATTERV) || kind == WEFT_COLL_REDUCE;
}

// The quickest entry points note nothing, and their calls leave the return address here.
[[gnu::visibility("hidden")]] inline const void *latest_caller = nullptr;

// The call of the program's that has described a collective.
struct Origin {
  const char *call = progress::current_call();
  const void *caller = call_site::noted() != nullptr ? call_site::noted() : latest_caller;
};

// `history` is that of the communicator's calls of this form, and is brought up to date.
[[gnu::always_inline]] inline void log_call(Operation &operation, Origin origin,
                                            std::uint64_t context_id, int tag,
                                            std::uint32_t &history) {
  namespace bits = call_log::bits;
  const weft_coll_kind kind = operation.call.kind;
  // The two groups of an intercommunicator pass different roots and amounts.
  const bool is_inter = operation.comm->is_inter();
  const bool has_lone_block = kind == WEFT_COLL_GATHERV || kind == WEFT_COLL_SCATTERV;
  AgreedData data = is_inter ? AgreedData() : agreed_data_of(operation);
  data.amount_is_agreed &= !has_lone_block;
  const Op *op = is_inter && kind == WEFT_COLL_REDUCE ? nullptr : operation.reduction.op.get();
  const std::int32_t root = has_root(kind) && !is_inter ? operation.call.root : call_log::no_root;
  const std::uint64_t size = data.type != nullptr ? data.count * data.type->size() : 0;

  constexpr std::uint64_t mixer = 0x9e37'79b9'7f4a'7c15;
  // The kind takes 5 bits, the operation 4 and the root 20. A product's top bits depend on them
  // all.
  const std::uint64_t arguments = (data.amount_is_agreed ? size << 29U : 0) +
                                  (static_cast<std::uint64_t>(root) << 9U) +
                                  ((op != nullptr ? op->number() : 0) << 5U) + kind;
  const auto hash = static_cast<std::uint32_t>((arguments * mixer) >> 45U);
  const std::uint32_t type = size != 0 ? data.type->representation() << 19U : 0;
  const std::uint32_t fingerprint = bits::mark | (history & bits::history) | type | hash;
  // Field by field, since copying a whole record would wait for the stores that have built it.
  call_log::Record &record = call_log::place_for(context_id, tag);
  record.context_id = context_id;
  record.tag = tag;
  record.fingerprint = operation.call.fingerprint = fingerprint;
  record.call = origin.call;
  record.caller = origin.caller;
  record.operation = op != nullptr ? op->name() : nullptr;
  record.type = data.type != nullptr ? data.type->short_name() : nullptr;
  record.count = data.count;
  record.root = root;
  record.kind = kind;
  history = (history + hash) * static_cast<std::uint32_t>(mixer);
}

} // namespace weft::mpi
