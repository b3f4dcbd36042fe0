#include "treasury.hpp"

namespace weft::pml {

void Treasury::on(Channel &from, const wire::Notice &notice) {
  // A plea alone can outlive its context; a queued message cannot.
  Stream *stream = notice.need != 0 ? &directory_.stream(from, notice.context)
                                    : directory_.existing_stream(from, notice.context);
  if (stream == nullptr || !stream->account.note(notice)) return;
  needy.admit(*stream);
  if (stream->account.starved()) {
    if (stream->account.has_granted()) stream->account.widen(budget_);
    grant_if_due(*stream);
  }
}

bool Treasury::grant_if_due(Stream &stream) {
  const Account &account = stream.account;
  const Channel &channel = stream.channel;
  const bool opens_past_limit =
      !account.has_granted() && account.matched() == 0 &&
      channel.held_bytes >= settings_.peer_limit + channel.lent_for_openings;
  if (opens_past_limit || !account.grant_is_due()) return false;
  send(stream, stream.account.grant());
  return true;
}

void Treasury::send(Stream &stream, wire::Grant grant) {
  grant.context = stream.context_id;
  needy.remove(stream);
  stream.channel.post(grant);
}

void Treasury::close(const Stream &stream) {
  budget_ += stream.account.window() - settings_.window;
  for (const Tagged *message = stream.unexpected.front(); message != nullptr;
       message = message->next)
    release(stream.channel, static_cast<const Message *>(message)->footprint());
}

} // namespace weft::pml
