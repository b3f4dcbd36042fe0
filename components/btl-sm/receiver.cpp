#include "receiver.hpp"

#include <weft/report.h>

#include <utility>

namespace weft::btl_sm {
namespace {

constexpr std::size_t longest_polled = 5 * line_size;

// Prefetches the lines that a reply would be written to. A short message is often answered at once,
// by one of its own size, which must first take its lines from the peer that polls them. Fetching
// them now hides that trip behind the receive and the send.
void prepare_reply(const RingWriter &replies, RingReader::Entry message) {
  if (message.size() > longest_polled) return;
  if (!message.is_in_slot())
    for (std::size_t offset = 0; offset < message.size(); offset += line_size)
      weft_prefetch_to_write(replies.next_body() + offset);
  weft_prefetch_to_write(replies.next_slot());
}

// Prefetches the start of a short body, which would otherwise wait until its header is matched.
[[gnu::noinline]] weft_turn deliver_body(Incoming &incoming, RingReader::Entry message) {
  constexpr std::size_t most_prefetched = 17 * line_size;
  const std::size_t size = message.size();
  const std::byte *bytes = message.cell() != 0
                               ? incoming.cells.address_of(message.cell()) + message.indent()
                               : incoming.ring.bytes_of(message);
  if (size <= longest_polled)
    incoming.polled_body_size = size;
  else if (size < WEFT_STRING_COPY)
    for (std::size_t offset = 0; offset < std::min(size, most_prefetched); offset += line_size)
      __builtin_prefetch(bytes + offset);
  const weft_turn turn = weft_btl_deliver(incoming.peer, message.handler(), bytes, size);
  if (message.cell() != 0) incoming.cells.keep(message.cell(), message.indent() + size);
  return turn;
}

} // namespace

void Receiver::deliver_messages(Incoming &incoming) {
  constexpr int longest_turn = 64;
  RingReader &ring = incoming.ring;
  RingReader::Entry message = ring.peek();
  if (incoming.replies != nullptr) prepare_reply(*incoming.replies, message);
  for (int left = longest_turn; message && left != 0; --left, message = ring.peek()) {
    __builtin_prefetch(ring.next_slot() + 1);
    const weft_turn turn = message.is_in_slot()
                               ? weft_btl_deliver(incoming.peer, message.handler(),
                                                  ring.bytes_of(message), message.size())
                               : deliver_body(incoming, message);
    if (ring.pop(message)) weft_wake_peer(incoming.peer);
    if (turn == WEFT_TURN_ENDS) return;
  }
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
        incoming->ring.messages_read() == incoming->read_at_review && !incoming->ring.peek();
    incoming->read_at_review = incoming->ring.messages_read();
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
