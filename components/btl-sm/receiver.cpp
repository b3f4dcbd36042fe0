#include "receiver.hpp"

#include <weft/progress.h>
#include <weft/report.h>

#include <utility>

namespace weft::btl_sm {
namespace {

using When = Prefetching::When;

// Whether anything has been sent to the peer since its last turn. If so, the two are in
// conversation.
bool has_replied(Incoming &incoming) {
  const Slot *next = incoming.replies != nullptr ? incoming.replies->next_slot() : nullptr;
  const Slot *before = std::exchange(incoming.reply_slot, next);
  if (next == before) return false;
  if (before != nullptr && next > before) // Unless the ring has wrapped.
    incoming.reply_slots =
        next - before <= longest_run ? static_cast<std::uint32_t>(next - before) : 1;
  return true;
}

// Guesses the length of the next round, if the last two were alike and short.
void begin_round(Incoming &incoming, bool polls_runs) {
  const std::uint32_t read = incoming.ring.slots_read();
  const std::uint32_t slots = read - std::exchange(incoming.read_before_round, read);
  const bool repeats = std::exchange(incoming.round_slots, slots) == slots;
  incoming.polled_slots = polls_runs && repeats && slots <= longest_run ? slots : 1;
}

// Prefetches the rest of a message's slots, and the one after them.
void prefetch_slots_after(const RingReader &ring, RingReader::Entry message) {
  __builtin_prefetch(ring.next_slot() + 1);
  if (message.size() <= sizeof(Slot::bytes)) [[likely]]
    return;
  for (std::uint32_t index = 2; index <= message.slot_count(); ++index)
    __builtin_prefetch(ring.next_slot() + index);
}

// Follows the distance to the peer, and the pace of the conversation.
[[gnu::noinline]] void measure(Incoming &incoming) {
  incoming.turns_to_measure = PrefetchSelector::turns_per_period;
  incoming.is_near = weft_host_traits()->clustered_cache && !weft_peer_is_far(incoming.peer);
  PrefetchSelector &selector = incoming.selector;
  if (incoming.chooser != incoming.control || !selector.end_period()) return;
  selector.end_sample(weft_now(), incoming.ring.slots_read(), incoming.is_near);
  // The process with the lower id chooses for both. It stores only changes, since a store takes the
  // line from the peer.
  if (weft_peer_id(incoming.peer) < weft_peer_id(weft_self()))
    incoming.chooser = incoming.reply_control;
  else if (selector.choice() != incoming.prefetching())
    incoming.control->prefetching.store(selector.choice(), std::memory_order_relaxed);
}

// Whether a body is short enough to gain from having its start prefetched. That would otherwise
// wait until its header is matched. A longer one needs the processor's own prefetcher, or a string
// copy.
bool is_worth_prefetching(std::size_t size) {
  constexpr std::size_t longest = 12U << 10U;
  if (size < WEFT_STRING_COPY) return true;
  return size <= longest && weft_copies_in_lanes();
}

void prefetch_start(const std::byte *body, std::size_t size) {
  constexpr std::size_t most_prefetched = 17 * line_size;
  for (std::size_t offset = 0; offset < std::min(size, most_prefetched); offset += line_size)
    __builtin_prefetch(body + offset);
}

// Whether the cells of a message should not go straight back. Between far cores that copy in lanes,
// lines that have only just come are slower to return than lines that came a little earlier.
bool cells_should_rest(const Incoming &incoming, std::size_t size) {
  return size > 2 * cell_size && !incoming.is_near && weft_copies_in_lanes();
}

// The conversation for whose sake the next poll is delayed, and its last message.
struct {
  Incoming *incoming = nullptr;
  RingReader::Entry last;
} awaited;

void cancel_delay() {
  if (std::exchange(awaited.incoming, nullptr) != nullptr) weft_delay_next_poll(0, nullptr);
}

// The reply is due now. It is likely to resemble the last message, and to come in the same cells,
// since those have gone back to the peer meanwhile.
void prefetch_awaited() {
  const auto [incoming, last] = std::exchange(awaited, {});
  __builtin_prefetch(incoming->ring.next_slot());
  incoming->prefetch_reply();
  incoming->selector.note_delay();
  if (last.cell() != 0 && is_worth_prefetching(last.size()) &&
      !cells_should_rest(*incoming, last.span()))
    prefetch_start(incoming->cells.address_of(last.cell()) + last.indent(), last.size());
}

void keep_cells(Incoming &incoming, RingReader::Entry message) {
  incoming.cells.keep(message.cell(), message.span(), cells_should_rest(incoming, message.span()));
}

// Copies the parts that have come straight to the message's destination, and delivers it from there
// after the last. Leaves the slot of the latest part to be popped.
[[gnu::noinline]] weft_turn take_parts(Incoming &incoming, RingReader::Entry message) {
  RingReader &ring = incoming.ring;
  const std::uint32_t size = message.size();
  const std::byte *bytes = incoming.cells.address_of(message.cell()) + message.indent();
  auto *destination =
      static_cast<std::byte *>(weft_btl_destination(incoming.peer, message.handler(), size));
  Part part = ring.part();
  for (;; part = ring.part()) {
    // The destination may be new since the part before, so this can be more than one part.
    if (destination != nullptr) {
      const std::uint32_t end = size - std::exchange(incoming.placed_bytes, size - part.offset);
      weft_memcpy_long(destination + part.offset, bytes + part.offset, end - part.offset);
    }
    if (part.offset == 0) break;
    if (!ring.has_second()) return WEFT_TURN_GOES_ON;
    if (ring.pop(message)) weft_wake_peer(incoming.peer);
  }
  incoming.placed_bytes = 0;
  if (destination == nullptr && part.size != size)
    incoming.control->wants_fragments.store(true, std::memory_order_relaxed);
  const weft_turn turn = weft_btl_deliver(incoming.peer, message.handler(),
                                          destination != nullptr ? destination : bytes, size);
  keep_cells(incoming, message);
  return turn;
}

[[gnu::noinline]] weft_turn deliver_body(Incoming &incoming, RingReader::Entry message) {
  if (message.is_part()) return take_parts(incoming, message);
  const std::size_t size = message.size();
  const std::byte *bytes = message.cell() != 0
                               ? incoming.cells.address_of(message.cell()) + message.indent()
                               : incoming.ring.bytes_of(message);
  if (is_worth_prefetching(size)) prefetch_start(bytes, size);
  const weft_turn turn = message.handler() == returned_cells_handler
                             ? WEFT_TURN_GOES_ON
                             : weft_btl_deliver(incoming.peer, message.handler(), bytes, size);
  if (message.cell() != 0) keep_cells(incoming, message);
  return turn;
}

} // namespace

Receiver::~Receiver() { cancel_delay(); }

void Receiver::deliver_messages(Incoming &incoming) {
  constexpr int longest_turn = 64;
  cancel_delay(); // It was timed from the message before this one.
  RingReader &ring = incoming.ring;
  const RingReader::Entry first = ring.peek();
  const bool expects_reply = has_replied(incoming);
  const auto [when, polls_one_slot, delay_ns] = incoming.prefetching();
  if (expects_reply)
    begin_round(incoming, !polls_one_slot);
  else
    incoming.polled_slots = 1;
  const bool prepares_first =
      expects_reply && when == When::before_delivery && (first.is_in_slots() || delay_ns != 0);
  if (prepares_first) incoming.prefetch_reply();
  RingReader::Entry message = first;
  for (int left = longest_turn; message && left != 0; --left, message = ring.peek()) {
    // A reader that takes a one-way stream message by message is close behind the writer, and would
    // take the next slot from it just before it is filled.
    if (expects_reply || left != longest_turn) prefetch_slots_after(ring, message);
    const weft_turn turn = message.is_in_slots()
                               ? weft_btl_deliver(incoming.peer, message.handler(),
                                                  ring.bytes_of(message), message.size())
                               : deliver_body(incoming, message);
    if (ring.pop(message)) weft_wake_peer(incoming.peer);
    if (turn == WEFT_TURN_ENDS) break;
  }
  if (!expects_reply) return;
  if (!prepares_first && when != When::never) incoming.prefetch_reply();
  if (delay_ns != 0 && !first.fragments_follow()) {
    awaited = {&incoming, first};
    weft_delay_next_poll(delay_ns, prefetch_awaited);
  }
  if (--incoming.turns_to_measure == 0) [[unlikely]]
    measure(incoming);
}

Incoming &Receiver::incoming(int index, weft_peer peer) {
  std::unique_ptr<Incoming> &found = incoming_[index];
  if (!found)
    found =
        std::make_unique<Incoming>(Incoming{RingReader(layout_.ring(index)), peer,
                                            &layout_.control(index), CellStock(layout_.cells())});
  return *found;
}

void Receiver::sever(int index, weft_peer peer) {
  Incoming &dead = incoming(index, peer);
  dead.state = Incoming::State::severed;
  cancel_delay();
  std::erase(polled_, &dead);
}

void Receiver::answer_doorbell(ReceiveSegment::DoorbellWord &word) {
  const auto first_ring = static_cast<int>(&word - doorbell_.data()) * 64;
  for (std::uint64_t bits = word.exchange(0, std::memory_order_acquire); bits != 0;
       bits &= bits - 1) {
    const int index = first_ring + std::countr_zero(bits);
    Incoming &sender = incoming(
        index, guest_.value_or(layout_.control(index).sender.load(std::memory_order_relaxed)));
    if (sender.state == Incoming::State::severed) continue;
    if (!std::exchange(sender.has_rung, true))
      weft_log("btl", 2, "sm: connected to rank %d", weft_peer_rank(sender.peer));
    if (sender.state == Incoming::State::ignored) polled_.push_back(&sender);
    set_state(sender, Incoming::State::watched);
  }
}

void Receiver::set_state(Incoming &incoming, Incoming::State state) const {
  incoming.state = state;
  incoming.control->watched.store(state == Incoming::State::watched && !armed_,
                                  std::memory_order_relaxed);
}

// Stops polling idle rings. After one quiet period a ring is fading: its sender must use the
// doorbell, but the ring is still polled. After another it is ignored.
void Receiver::review() {
  constexpr std::int64_t period_ns = 2'000'000;
  if (weft_now() - last_review_ns_ < period_ns) return;
  std::erase_if(polled_, [this](Incoming *incoming) {
    using State = Incoming::State;
    const bool quiet =
        incoming->ring.slots_read() == incoming->read_at_review && !incoming->ring.peek();
    incoming->read_at_review = incoming->ring.slots_read();
    if (quiet)
      set_state(*incoming, incoming->state == State::watched ? State::fading : State::ignored);
    else if (incoming->state == State::fading)
      set_state(*incoming, State::watched);
    return incoming->state == State::ignored;
  });
  last_review_ns_ = weft_now();
}

void Receiver::arm() {
  armed_ = true;
  for (Incoming *incoming : polled_) set_state(*incoming, incoming->state);
}

void Receiver::disarm() {
  armed_ = false;
  for (Incoming *incoming : polled_) set_state(*incoming, incoming->state);
}

} // namespace weft::btl_sm
