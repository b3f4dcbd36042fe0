#include "receiver.hpp"

#include <weft/report.h>

#include <utility>

namespace weft::btl_sm {

Incoming &Receiver::incoming(int index, weft_peer peer) {
  std::unique_ptr<Incoming> &found = incoming_[index];
  if (!found)
    found = std::make_unique<Incoming>(Incoming{
        RingReader(layout_.ring(index)), peer, &layout_.control(index), CellStock(layout_.cells())});
  return *found;
}

void Receiver::answer_doorbell(ReceiveSegment::DoorbellWord &word) {
  const auto first_ring = static_cast<int>(&word - doorbell_.data()) * 64;
  for (std::uint64_t bits = word.exchange(0, std::memory_order_acquire); bits != 0;
       bits &= bits - 1) {
    const int index = first_ring + std::countr_zero(bits);
    Incoming &caller = incoming(
        index, guest_.value_or(layout_.control(index).sender.load(std::memory_order_relaxed)));
    if (!std::exchange(caller.has_called, true))
      weft_log("btl", 2, "sm: connected to rank %d", weft_peer_rank(caller.peer));
    if (caller.state == Incoming::State::ignored) polled_.push_back(&caller);
    set_state(caller, Incoming::State::watched);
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
