#include "pml.hpp"

#include <algorithm>

namespace weft::pml {

weft_context *Pml::open_context(std::uint64_t id, std::span<const weft_peer> peers,
                                std::int32_t rank) {
  Context &context = directory_.context(id);
  context.peers = peers.data();
  context.size = static_cast<std::int32_t>(peers.size());
  context.rank = rank;
  // A rank may have used a shrunken communicator and died, before the others decided on one that
  // has the same id and leaves it out.
  for (auto &[peer, stream] : context.streams)
    if (stream.peer.has_failed && std::ranges::find(peers, peer) == peers.end())
      receiver_.drop_all(stream);
  return &context;
}

// A sender may yet cancel a message that was never received, and then waits for the answer. So a
// context with such messages lasts until they are gone.
void Pml::close_context(weft_context &context) {
  context = {.id = context.id}; // The other members point into the opener's memory.
  auto &closing = static_cast<Context &>(context);
  closing.closed = true;
  if (!closing.holds_cancellable()) erase(closing);
}

void Pml::erase(const Context &context) {
  for (const auto &entry : context.streams) budget_.close(entry.second);
  directory_.erase(context);
}

// A context that is not open here, and has had the guest as a member, never will be again.
void Pml::forget(weft_peer guest) {
  for (Stream *stream : directory_.streams_of(guest)) {
    Context &context = stream->context;
    if (context.peers == nullptr) {
      erase(context);
    } else if (stream->posted.empty() && stream->unexpected.empty() &&
               stream->queued_sends.empty() && stream->unanswered_sends == 0) {
      budget_.close(*stream);
      context.erase(*stream);
    } else {
      return stream->peer.lose_endpoint(); // A transfer still refers to the peer.
    }
  }
  overdrafts_.forget(guest);
  directory_.erase_peer(guest);
}

void Pml::on_cancel(Peer &from, const wire::Cancel &request) {
  Stream *stream = directory_.existing_stream(from, request.context);
  if (stream == nullptr) return;
  if (request.send_id == wire::Cancel::all)
    receiver_.drop_all(*stream);
  else
    receiver_.drop_cancelled(*stream, request.send_id);
  const bool has_more = stream->cancellable && !stream->cancellable->empty();
  if (stream->context.closed && !has_more) close_context(stream->context);
}

bool Pml::receive_claimed(weft_transfer &receive, weft_message *message) {
  return receiver_.start(receive,
                         UnexpectedMessage::Owned(reinterpret_cast<UnexpectedMessage *>(message)));
}

void Pml::cancel(weft_transfer &transfer) {
  if (transfer.result != WEFT_PENDING) return;
  if (transfer.kind == WEFT_RECEIVE)
    receiver_.cancel(transfer);
  else
    sender_.cancel(transfer);
}

void Pml::fail_peer(weft_peer peer) {
  Peer &dead = directory_.peer(peer);
  dead.has_failed = true;
  const std::vector<Stream *> streams = directory_.streams_of(peer);
  for (Stream *stream : streams) {
    sender_.fail_queued(*stream, WEFT_PEER_FAILED);
    while (TransferState *receive = stream->posted.front())
      receiver_.fail_posted(*receive, WEFT_PEER_FAILED);
    budget_.requesting.remove(*stream);
  }
  sender_.fail_unanswered(dead);
  receiver_.fail_arriving(dead);
}

void Pml::poison(std::uint64_t context_id, weft_result result) {
  Context *context = directory_.existing_context(context_id);
  if (context == nullptr) return;
  context->cancelled_result = result;
  while (TransferState *receive = context->first_wildcard())
    receiver_.fail_posted(*receive, result);
  for (auto &[peer, stream] : context->streams) {
    while (TransferState *receive = stream.posted.front()) receiver_.fail_posted(*receive, result);
    receiver_.drop_complete(stream);
    sender_.fail_queued(stream, result);
    sender_.withdraw_unanswered(stream);
  }
}

std::int64_t Pml::attend(weft_waiter &waiter, std::uint64_t wait_number) {
  const std::int64_t now_ns = environment_.now_ns();
  const bool is_test = wait_number == 0;
  const bool working = is_test && !test_rhythm_.is_a_wait(now_ns);
  const Stall stall(waiter, wait_number, working);
  // A program that polls a remote window waits for each answer. That wait is part of its loop of
  // tests, and not a pause in it.
  if (stall.awaits_only_answers()) {
    test_rhythm_.skip_to(now_ns);
    return 0;
  }
  for (Stream *stream : stall.throttled_streams()) Sender::report_blocked(*stream);
  const std::int64_t deadline_ns = overdrafts_.attend(stall);
  if (!is_test) return deadline_ns;
  test_rhythm_.skip_to(environment_.now_ns()); // Looking at many streams takes long.
  return now_ns;
}

} // namespace weft::pml
