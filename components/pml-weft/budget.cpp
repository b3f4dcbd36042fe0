#include "budget.hpp"

namespace weft::pml {

void Budget::on(Peer &from, const wire::CreditRequest &request) {
  // A sender that is only blocked may name a context that has been closed here, so no stream is
  // made for it. Queued sends may instead come before their context is opened.
  Stream *stream = request.starved != 0 ? &directory_.stream(from.number(), request.context)
                                        : directory_.existing_stream(from, request.context);
  if (stream == nullptr || !stream->receive_window.note(request)) return;
  if (request.starved == 0 && request.blocked == 0) return requesting.remove(*stream);
  requesting.admit(*stream);
  const std::uint64_t extra = stream->receive_window.widen(spare_bytes_);
  spare_bytes_ -= extra;
  from.receive_window.widen(extra);
  if (extra != 0) grant(from);
  note_shortage(from);
  grant_if_due(*stream);
}

// Serves a stream whose receives keep up. It may widen only from the upper half of the budget,
// since the rest is kept for senders that run out of credit.
void Budget::widen_and_grant(Stream &stream, std::uint64_t cost) {
  const std::uint64_t surplus = spare_bytes_ - std::min(spare_bytes_, settings_.budget / 2);
  const std::uint64_t extra = stream.receive_window.widen(surplus, cost);
  spare_bytes_ -= extra;
  stream.peer.receive_window.widen(extra);
  grant_if_due(stream);
}

bool Budget::grant_if_due(Stream &stream) {
  if (!stream.receive_window.grant_is_due()) return false;
  send(stream, stream.receive_window.grant());
  return true;
}

// Lends descriptors to a stream that is starved although it holds nothing here, which happens while
// other streams fill the peer's window. That spares a round trip for each message.
void Budget::matched_deferred(Stream &stream) {
  ++stream.peer.deferred_matches;
  if (stream.receive_window.starved() && stream.receive_window.held() == 0)
    send(stream, stream.receive_window.overdraw_descriptors());
}

void Budget::grant(Peer &peer) { peer.post(peer.receive_window.grant()); }

std::uint64_t Budget::room_to_prefetch(const Stream &stream) const {
  const std::uint64_t prefetched = std::min(stream.peer.prefetched_bytes, settings_.peer_window);
  return std::min(stream.receive_window.window(), settings_.peer_window - prefetched);
}

void Budget::send(Stream &stream, wire::Grant grant) {
  grant.context = stream.context_id;
  requesting.remove(stream);
  stream.peer.post(grant);
}

void Budget::close(const Stream &stream) {
  const std::uint64_t extra = stream.receive_window.window() - settings_.window;
  spare_bytes_ += extra;
  stream.peer.receive_window.narrow(extra);
  for (const Tagged *message = stream.unexpected.front(); message != nullptr;
       message = message->next)
    forget(stream.peer, *static_cast<const UnexpectedMessage *>(message));
}

} // namespace weft::pml
