// Enters the program's collective calls in the call log, so that ranks which disagree are stopped.
#pragma once

#include "framework/base/report/call_site.hpp"
#include "framework/progress/lock.hpp"
#include "framework/teams/call_log.hpp"
#include "mpi/collectives/operation.hpp"

namespace weft::mpi {

// The return address of the latest collective call. The quickest entry points store it here, in
// place of making a call_site::Note.
[[gnu::visibility("hidden")]] inline const void *latest_caller = nullptr;

// The arguments of a call that all ranks must pass alike.
struct AgreedArguments {
  const Datatype *type = nullptr;
  Count count = 0;
  const Op *op = nullptr;
  std::int32_t root = call_log::no_root;
  bool amounts_may_differ = false; // The count is then only for reports.
  std::uint64_t partition = 0;     // A hash of how the count is divided among the ranks.
};

// Fills in the record's account of the arguments, and returns their summary: a fingerprint without
// the history. It is done field by field, since copying a whole record would wait for the stores
// that have built it.
[[gnu::always_inline]] inline std::uint32_t
summarize_arguments(call_log::Record &record, weft_coll_kind kind, const AgreedArguments &agreed) {
  const auto &[type, count, op, root, amounts_may_differ, partition] = agreed;
  record.operation = op != nullptr ? op->name() : nullptr;
  record.type = type != nullptr ? type->short_name() : nullptr;
  record.count = count;
  record.root = root;
  record.kind = kind;
  record.spoiled = 0;
  const std::uint64_t size = type != nullptr ? count * type->size() : 0;
  // The kind takes 5 bits, the operation 4 and the root 20. A product's top bits depend on them
  // all.
  const std::uint64_t arguments = (amounts_may_differ ? 0 : size << 29U) +
                                  (static_cast<std::uint64_t>(root) << 9U) +
                                  ((op != nullptr ? op->number() : 0) << 5U) + kind + partition;
  const std::uint32_t representation = type != nullptr ? type->representation() << 19U : 0;
  return call_log::bits::mark | (size != 0 ? representation : 0) |
         static_cast<std::uint32_t>((arguments * call_log::mixer) >> 45U);
}

// The same for a call with lists of blocks, or on an intercommunicator.
std::uint32_t summarize_irregular(call_log::Record &record, const Operation &operation);

// The same for any call, with its name and place. The operation's buffers must still be the
// program's, and not yet staged from a device.
[[gnu::always_inline]] inline std::uint32_t summarize(call_log::Record &record,
                                                      const Operation &operation) {
  const auto [name, return_address] = call_site::noted_call();
  record.call = name;
  record.caller = return_address != nullptr ? return_address : latest_caller;
  const Call &call = operation.call;
  const Reduction &reduction = operation.reduction;
  if (call.kind == WEFT_COLL_GATHERV || call.kind == WEFT_COLL_SCATTERV || operation.lists ||
      operation.comm->is_inter()) [[unlikely]]
    return summarize_irregular(record, operation);
  if (reduction.type)
    return summarize_arguments(
        record, call.kind,
        {reduction.type.get(), call.send.buffer.count, reduction.op.get(), call.root});
  // A side has no type if it is in place or not significant. If both have one, the side that the
  // other ranks depend on is logged.
  if (operation.send_type && (call.kind != WEFT_COLL_GATHER || !operation.receive_type))
    return summarize_arguments(
        record, call.kind, {operation.send_type.get(), call.send.buffer.count, nullptr, call.root});
  return summarize_arguments(
      record, call.kind,
      {operation.receive_type.get(), call.receive.buffer.count, nullptr, call.root});
}

// Completes a record that is in its place in the log, and returns the call's fingerprint.
// `history` is that of the communicator's calls of this form, and is brought up to date.
[[gnu::always_inline]] inline std::uint32_t enter(call_log::Record &record, std::uint32_t summary,
                                                  std::uint64_t context_id, int tag,
                                                  std::uint32_t &history) {
  const std::uint32_t fingerprint = summary | (history & call_log::bits::history);
  history = (history + (summary & call_log::bits::arguments)) *
            static_cast<std::uint32_t>(call_log::mixer);
  record.context_id = context_id;
  record.tag = tag;
  return record.fingerprint = fingerprint;
}

} // namespace weft::mpi
