#include "pending_buffers.hpp"

#include "procedures.hpp"

namespace weft::check {
namespace {

std::uint64_t checksum_of(const BufferUses &uses) {
  std::uint64_t sum = 0;
  if (!is_enabled(Check::changed_buffer)) return sum;
  for (const BufferUse &use : uses) sum += use.is_written ? 0 : use.memory.checksum();
  return sum;
}

} // namespace

BufferUses buffers_of(const weft_call &call) {
  const Procedure &procedure = procedure_named(call.name);
  const auto is_used = [&](const weft_side &side) {
    return side.data.type != nullptr && (side.rank != WEFT_NO_RANK || call.message != 0 ||
                                         call.target_rank != WEFT_NO_RANK || procedure.is_of_file);
  };
  BufferUses uses;
  if (is_used(call.receive)) uses.push_back({Footprint(call.receive.data.buffer), true});
  if (is_used(call.send) && !procedure.replaces)
    uses.push_back({Footprint(call.send.data.buffer), false});
  std::erase_if(uses, [](const BufferUse &use) { return use.memory.empty(); });
  return uses;
}

void PendingBuffers::check(const BufferUses &uses, CallId call) {
  for (const auto &[memory, is_written] : uses) {
    if (is_written && memory.overlaps_itself())
      log_.report(Check::overlapping_buffers, "the datatype of a receive has blocks that overlap",
                  call, call);
    const auto [start, end] = memory.bounds();
    const auto overlaps = [&own = memory](const Indexed &other) {
      return own.overlaps(*other.memory);
    };
    if (const Indexed *other = written_.find(start, end - start, overlaps))
      log_.report(Check::overlapping_buffers,
                  is_written ? "two pending operations write to the same memory"
                             : "an operation reads memory that a pending one writes to",
                  other->call, call);
    else if (const Indexed *reader =
                 is_written ? read_.find(start, end - start, overlaps) : nullptr)
      log_.report(Check::overlapping_buffers,
                  "an operation writes to memory that a pending one reads", reader->call, call);
  }
}

PendingBuffers::Id PendingBuffers::add(BufferUses uses, CallId call) {
  if (uses.empty()) return 0;
  const std::uint64_t checksum = checksum_of(uses);
  Operation &operation = operations_[++last_id_] = {std::move(uses), call, checksum};
  for (const auto &[memory, is_written] : operation.uses) {
    const auto [start, end] = memory.bounds();
    operation.entries.push_back(
        (is_written ? written_ : read_).add(start, end - start, {&memory, call}));
  }
  return last_id_;
}

void PendingBuffers::complete(Id id, CallId call) {
  const auto found = operations_.find(id);
  if (found == operations_.end()) return;
  if (const Operation &operation = found->second; checksum_of(operation.uses) != operation.checksum)
    log_.report(Check::changed_buffer,
                "a send buffer has changed before its operation was complete", operation.call,
                call);
  forget(id);
}

void PendingBuffers::forget(Id id) {
  const auto operation = operations_.extract(id);
  if (operation.empty()) return;
  for (const auto &entry : operation.mapped().entries) entry.erase();
}

} // namespace weft::check
