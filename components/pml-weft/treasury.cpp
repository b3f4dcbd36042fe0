#include "treasury.hpp"

namespace weft::pml {

void Treasury::on(Channel &from, const wire::Notice &notice) {
  // A plea alone can outlive its context; a queued message cannot.
  Stream *stream = notice.starved != 0 ? &directory_.stream(from, notice.context)
                                       : directory_.existing_stream(from, notice.context);
  if (stream == nullptr || !stream->account.note(notice)) return;
  if (notice.starved == 0 && notice.pleading == 0) return needy.remove(*stream);
  needy.admit(*stream);
  const std::uint64_t extra = stream->account.widen(budget_);
  budget_ -= extra;
  from.account.widen(extra);
  if (extra != 0) grant(from);
  grant_if_due(*stream);
}

bool Treasury::grant_if_due(Stream &stream) {
  if (!stream.account.grant_is_due()) return false;
  send(stream, stream.account.grant());
  return true;
}

// The receives keep up with this stream while others fill the peer's window. One offer at a time
// would cost a round trip each.
void Treasury::matched_deferred(Stream &stream) {
  ++stream.channel.deferred_matches;
  if (stream.account.starved() && stream.account.held() == 0)
    send(stream, stream.account.lend_descriptors());
}

void Treasury::grant(Channel &channel) { channel.post(channel.account.grant()); }

std::uint64_t Treasury::room_to_read_ahead(const Stream &stream) const {
  const std::uint64_t absorbed = std::min(stream.channel.absorbed_bytes, settings_.peer_window);
  return std::min(stream.account.window(), settings_.peer_window - absorbed);
}

void Treasury::send(Stream &stream, wire::Grant grant) {
  grant.context = stream.context_id;
  needy.remove(stream);
  stream.channel.post(grant);
}

void Treasury::close(const Stream &stream) {
  const std::uint64_t extra = stream.account.window() - settings_.window;
  budget_ += extra;
  stream.channel.account.narrow(extra);
  for (const Tagged *message = stream.unexpected.front(); message != nullptr;
       message = message->next)
    forget(stream.channel, *static_cast<const Message *>(message));
}

} // namespace weft::pml
