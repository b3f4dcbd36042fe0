// The messages that one step of a collective algorithm awaits together.
#include "framework/job/instance.hpp"
#include "framework/teams/mismatches.hpp"

#include <weft/coll.hpp>

#include <span>
#include <type_traits>

namespace {

// Temporaries in a co_await expression must be trivially destructible; see weft::Step.
static_assert(std::is_trivially_destructible_v<weft::TeamMessage> &&
              std::is_trivially_destructible_v<weft::All<2>> &&
              std::is_trivially_destructible_v<weft::Collective>);

void note_outcome(const weft_batch_slot &slot) {
  const weft_transfer &transfer = slot.transfer;
  const weft_context &context = *transfer.context;
  if (const auto theirs = static_cast<std::uint32_t>(transfer.matched_rank);
      transfer.kind == WEFT_RECEIVE && transfer.matched_rank < 0 &&
      theirs != weft::call_log::fingerprint_of(context.id, transfer.tag)) [[unlikely]]
    weft_coll_compare(&context, transfer.tag, context.peers[transfer.rank], theirs);
  const bool is_short = transfer.result == WEFT_OK && slot.must_fill &&
                        transfer.matched_size < weft_buffer_size(&transfer.buffer);
  const weft_result result = is_short ? WEFT_TRUNCATED : transfer.result;
  if (result == WEFT_OK || slot.outcome == nullptr) return;
  *slot.outcome = result;
  if (result == WEFT_TRUNCATED) weft::mismatches::note_wrong_amount(context.id, transfer.tag);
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
  // Receivers in a team name their senders, so the place of the source is free for the fingerprint.
  const std::uint32_t fingerprint =
      message->kind != WEFT_RECEIVE && pml.start_as != nullptr
          ? weft::call_log::fingerprint_to_send(message->context->id, message->tag)
          : 0;
  const auto source = static_cast<std::int32_t>(fingerprint);
  if (message->kind == WEFT_SEND && buffer.layout->dense) {
    const void *data = weft_buffer_run(&buffer);
    const std::size_t size = weft_buffer_size(&buffer);
    if (fingerprint != 0
            ? pml.try_send_as(message->context, message->rank, message->tag, data, size, source)
            : pml.try_send(message->context, message->rank, message->tag, data, size, 0))
      return;
  }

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
  slot.transfer.matched_rank = 0;
  if (fingerprint != 0 ? pml.start_as(&slot.transfer, source) : pml.start(&slot.transfer))
    return note_outcome(slot);
  ++batch->used;
  ++batch->pending;
}

void weft_batch_needs(const weft_batch *batch, weft_need_visitor visit, void *context) {
  for (const weft_batch_slot &slot : std::span(batch->slots, batch->used))
    if (const weft_transfer &transfer = slot.transfer; transfer.result == WEFT_PENDING)
      visit(context, {&transfer, transfer.context->peers[transfer.rank]});
}
