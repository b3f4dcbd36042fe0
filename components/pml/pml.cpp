#include "pml.hpp"

namespace weft::pml {

weft_context *Pml::open_context(std::uint64_t id, std::span<const weft_peer> peers,
                                std::int32_t rank) {
  Context &context = directory_.context(id);
  context.peers = peers.data();
  context.size = static_cast<std::int32_t>(peers.size());
  context.rank = rank;
  return &context;
}

// A sender may yet cancel what was never received, and then waits for the answer.
void Pml::close_context(weft_context &context) {
  context = {.id = context.id}; // The rest was the opener's.
  auto &closing = static_cast<Context &>(context);
  closing.closed = true;
  if (closing.holds_offer()) return;
  for (const auto &entry : closing.streams) treasury_.close(entry.second);
  directory_.erase(closing);
}

void Pml::withdraw(Channel &from, const wire::Withdraw &request) {
  Stream *stream = directory_.existing_stream(from, request.context);
  if (stream == nullptr) return;
  receiver_.withdraw(*stream, request.offer_id);
  if (stream->context.closed) close_context(stream->context);
}

bool Pml::probe(weft_transfer &probe, weft_message **claim) {
  Message::Owned message;
  if (!receiver_.probe(probe, claim != nullptr ? &message : nullptr)) return false;
  if (claim != nullptr) *claim = reinterpret_cast<weft_message *>(message.release());
  return true;
}

bool Pml::receive_claimed(weft_transfer &receive, weft_message *message) {
  return receiver_.start(receive, Message::Owned(reinterpret_cast<Message *>(message)));
}

void Pml::cancel(weft_transfer &transfer) {
  if (transfer.result != WEFT_PENDING) return;
  if (transfer.kind == WEFT_RECEIVE)
    receiver_.cancel(transfer);
  else
    sender_.cancel(transfer);
}

std::int64_t Pml::stalled(weft_waiter &waiter, std::uint64_t wait_number) {
  if (!sender_.is_throttled() && treasury_.needy.empty() && !inquiries_.has_work()) return 0;
  const bool working = wait_number == 0 && !test_rhythm_.is_a_wait(host_.now_ns());
  const Stall stall(waiter, wait_number, host_.self(), working);
  for (Stream *stream : stall.throttled_streams()) Sender::plead(*stream);
  return lender_.attend(stall);
}

} // namespace weft::pml
