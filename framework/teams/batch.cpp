// The messages that one step of a collective algorithm awaits together.
#include "framework/job/instance.hpp"

#include <weft/coll.hpp>

#include <span>
#include <type_traits>

namespace {

// What is made in a co_await expression must be so; see weft::Step.
static_assert(std::is_trivially_destructible_v<weft::TeamMessage> &&
              std::is_trivially_destructible_v<weft::All<2>> &&
              std::is_trivially_destructible_v<weft::Collective>);

void note_outcome(const weft_batch_slot &slot) {
  if (slot.outcome == nullptr) return;
  const weft_transfer &transfer = slot.transfer;
  if (transfer.result != WEFT_OK)
    *slot.outcome = transfer.result;
  else if (slot.must_fill && transfer.matched_size < weft_buffer_size(&transfer.buffer))
    *slot.outcome = WEFT_TRUNCATED;
}

// The task is the first member of the transfer, which is the first member of its slot.
void complete(weft_task *completion) {
  const auto &slot = *reinterpret_cast<weft_batch_slot *>(completion);
  note_outcome(slot);
  if (--slot.batch->pending == 0) slot.batch->done(slot.batch);
}

} // namespace

void weft_batch_add(weft_batch *batch, const weft_team_message *message) {
  const weft_pml &pml = weft::instance::pml();
  weft_buffer buffer = message->buffer;
  if (buffer.layout == nullptr) buffer = {nullptr, 0, weft_byte_layout()};
  if (message->kind == WEFT_SEND && buffer.layout->dense &&
      pml.try_send(message->context, message->rank, message->tag, weft_buffer_run(&buffer),
                   weft_buffer_size(&buffer), 0))
    return;

  weft_batch_slot &slot = batch->slots[batch->used];
  slot.transfer.completion = {complete, nullptr};
  slot.transfer.buffer = buffer;
  slot.transfer.context = message->context;
  slot.transfer.rank = message->rank;
  slot.transfer.tag = message->tag;
  slot.transfer.kind = message->kind;
  slot.batch = batch;
  slot.outcome = message->outcome;
  slot.must_fill = message->must_fill;
  if (pml.start(&slot.transfer)) return note_outcome(slot);
  ++batch->used;
  ++batch->pending;
}

void weft_batch_needs(const weft_batch *batch, weft_need_visitor visit, void *context) {
  for (const weft_batch_slot &slot : std::span(batch->slots, batch->used))
    if (const weft_transfer &transfer = slot.transfer; transfer.result == WEFT_PENDING)
      visit(context, {&transfer, transfer.context->peers[transfer.rank]});
}
