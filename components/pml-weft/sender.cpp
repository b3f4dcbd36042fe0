#include "sender.hpp"

namespace weft::pml {
namespace {

using Phase = TransferState::Phase;

Counter rendezvous_sends{"rendezvous_sends",
                         "Sends whose bytes stayed here until the receiver asked for them."};
Counter times_throttled{"times_throttled", "How often sends ran out of a receiver's credit."};
const Event throttled{"throttled", "context,dest,tag,bytes",
                      "A send has run out of its receiver's credit, and waits."};

// A send has no use for `matched_rank`, and keeps its source there.
wire::Envelope envelope_of(const weft_transfer &send) {
  return {send.context->id, send.matched_rank, send.tag};
}

bool is_small(TransferState &send) {
  return weft_buffer_size(&send.transfer().buffer) <= send.stream->peer.eager_limit();
}

// Whether the send is complete as soon as its bytes have left.
bool is_buffered(TransferState &send) {
  return send.transfer().kind == WEFT_SEND && is_small(send);
}

std::uint64_t cost_of(TransferState &send) {
  return descriptor_cost + (is_small(send) ? weft_buffer_size(&send.transfer().buffer) : 0);
}

void request_credit(Stream &stream) {
  const SendWindow &send_window = stream.send_window;
  auto *first = static_cast<TransferState *>(stream.queued_sends.front());
  const Shortage shortage = first != nullptr ? send_window.told_shortage : Shortage::none;
  stream.peer.post(wire::CreditRequest{.context = stream.context_id,
                                       .need = shortage == Shortage::stream ? cost_of(*first) : 0,
                                       .grants_seen = send_window.grants_seen(),
                                       .starved = shortage != Shortage::none,
                                       .blocked = send_window.told_blocked});
}

// Once nothing waits for credit, the receiver can stop looking after the stream.
void retract_credit_request(Stream &stream) {
  SendWindow &send_window = stream.send_window;
  if (!stream.queued_sends.empty() || stream.deferred_sends != 0 ||
      (send_window.told_shortage == Shortage::none && !send_window.told_blocked))
    return;
  send_window.told_shortage = Shortage::none;
  send_window.told_blocked = false;
  request_credit(stream);
}

} // namespace

// Gives the stream its first credit, at least that for two messages of the largest eager size. One
// is enough if it takes most of a window but fits it: such a limit then adds nothing to a flood.
// Returns whether the window now covers `cost`.
bool Sender::open_window(Stream &stream, std::uint64_t cost) const {
  const std::uint64_t window = settings_.window, largest = stream.peer.eager_limit();
  const std::uint64_t messages = largest > window / 2 && largest <= window ? 1 : 2;
  stream.send_window.raise_to(std::max(window, messages * (descriptor_cost + largest)));
  return stream.send_window.covers(cost);
}

[[gnu::flatten]] bool Sender::start(weft_transfer &send, Caller caller, std::int32_t source) {
  send.matched_rank = source;
  Stream &stream = directory_.stream(*send.context, send.rank);
  TransferState &pending = TransferState::begin(send, Phase::queued, &stream);
  pending.caller = caller;
  count(stream.peer, weft_buffer_size(&send.buffer));
  if (!stream.queued_sends.empty()) {
    enqueue(pending);
    return false;
  }
  const Outcome outcome = dispatch(pending, 0);
  if (outcome == Outcome::delivered) {
    send.result = WEFT_OK;
    return true;
  }
  if (outcome != Outcome::unanswered) {
    enqueue(pending);
    wait_for(stream, outcome);
  }
  return false;
}

Sender::Outcome Sender::dispatch(TransferState &send, unsigned flags) {
  Stream &stream = *send.stream;
  const std::uint64_t cost = cost_of(send);
  const bool stream_has_credit = has_credit(stream, cost);
  if (!stream_has_credit || !stream.peer.send_window.is_open()) [[unlikely]]
    return dispatch_descriptor(send, stream_has_credit, flags);

  const weft_transfer &transfer = send.transfer();
  Outcome outcome = Outcome::no_room;
  if (!is_small(send))
    outcome = request_to_send(send, false, flags);
  else if (transfer.kind == WEFT_SEND_SYNCHRONOUS)
    outcome = send_synchronously(send, flags);
  else if (stream.peer.write_eager(envelope_of(transfer), transfer.buffer, flags))
    outcome = Outcome::delivered;
  if (outcome != Outcome::no_room) spend(stream, cost);
  return outcome;
}

// Without credit a send may still go as a request to send, on a descriptor that the receiver has
// lent. And while other streams fill the peer's window, this stream goes on with one such request
// at a time, which costs the receiver less memory than the stream itself does.
[[gnu::noinline]] Sender::Outcome
Sender::dispatch_descriptor(TransferState &send, bool stream_has_credit, unsigned flags) {
  Stream &stream = *send.stream;
  const bool overdraws = !stream_has_credit || stream.unanswered_sends != 0;
  if (overdraws && !stream.send_window.has_extra_descriptor())
    return stream_has_credit ? Outcome::no_peer_credit : Outcome::no_stream_credit;
  if (request_to_send(send, is_buffered(send), flags) == Outcome::no_room) return Outcome::no_room;
  if (overdraws) stream.send_window.use_extra_descriptor();
  spend(stream, descriptor_cost);
  return Outcome::unanswered;
}

// Every send that awaits an answer is exposed, so that the answer can name it by its region's id.
weft_region Sender::expose(TransferState &send, bool has_lead) {
  const unsigned attended = send.caller == Caller::waits && !has_lead ? WEFT_EXPOSE_ATTENDED : 0;
  const weft_exposure exposure{.buffer = send.transfer().buffer,
                               .access = WEFT_ACCESS_READ,
                               .flags = is_small(send) ? WEFT_EXPOSE_NO_KEY : attended,
                               .on_sent =
                                   [](void *sender, std::uint64_t, void *sent) {
                                     static_cast<Sender *>(sender)->end_unanswered(
                                         *static_cast<TransferState *>(sent), WEFT_OK);
                                   },
                               .client = this,
                               .item = &send};
  return weft_expose(&send.stream->peer.endpoint(), &exposure);
}

[[gnu::noinline]] Sender::Outcome Sender::send_synchronously(TransferState &send, unsigned flags) {
  Peer &peer = send.stream->peer;
  const wire::SynchronousEnvelope header{envelope_of(send.transfer()), expose(send, false).id};
  if (peer.write(header, send.transfer().buffer, flags))
    return await_answer(send, header.send_id, false, 0);
  weft_conceal(&peer.endpoint(), header.send_id);
  return Outcome::no_room;
}

// Chooses how much of a rendezvous to send ahead of the match. In a burst only the first few sends
// get a lead, since the handshakes of the rest overlap with those.
weft_pipeline Sender::plan_lead(TransferState &send) const {
  Peer &peer = send.stream->peer;
  const weft_buffer &buffer = send.transfer().buffer;
  const std::size_t size = std::min<std::size_t>(weft_buffer_size(&buffer), settings_.lead_limit);
  if (is_small(send) || size == 0 || peer.lead_bytes + size > settings_.lead_limit) return {};
  if (peer.leads_to_skip != 0) {
    --peer.leads_to_skip;
    return {};
  }
  return weft_endpoint_plan_pipeline(&peer.endpoint(), &buffer, size);
}

Sender::Outcome Sender::request_to_send(TransferState &send, bool deferred, unsigned flags) {
  Peer &peer = send.stream->peer;
  const weft_buffer &buffer = send.transfer().buffer;
  const weft_pipeline lead = plan_lead(send);
  const auto lead_size = static_cast<wire::LeadSize>(lead.size);
  const bool leads_all = lead_size != 0 && lead_size == weft_buffer_size(&buffer);
  const wire::RequestToSend record{.envelope = envelope_of(send.transfer()),
                                   .size = weft_buffer_size(&buffer),
                                   .deferred = deferred,
                                   .leads_all = leads_all,
                                   .region = expose(send, lead_size != 0)};
  if (lead_size != 0) flags |= WEFT_SEND_FRAGMENTS_FOLLOW | WEFT_SEND_FRAGMENTS_STAY;
  if (!peer.write(record, &lead_size, lead_size != 0 && !leads_all ? sizeof lead_size : 0, flags)) {
    weft_conceal(&peer.endpoint(), record.region.id);
    return Outcome::no_room;
  }
  weft_endpoint_send_fragments(&peer.endpoint(), wire::Fragment::kind, &buffer, lead);
  rendezvous_sends += 1;
  return await_answer(send, record.region.id, deferred, lead_size);
}

Sender::Outcome Sender::await_answer(TransferState &send, std::uint64_t send_id, bool deferred,
                                     wire::LeadSize lead_size) {
  send.phase = Phase::unanswered;
  send.send_id = send_id;
  send.deferred = deferred;
  send.cancelling = false;
  send.lead_size = lead_size;
  send.stream->peer.lead_bytes += lead_size;
  ++send.stream->unanswered_sends;
  send.stream->deferred_sends += deferred;
  throttled_sends_ += deferred;
  return Outcome::unanswered;
}

void Sender::enqueue(TransferState &send) {
  send.stream->queued_sends.push_back(send);
  ++throttled_sends_;
  waiting_sends += 1;
}

void Sender::dequeue(TransferState &send) {
  send.stream->queued_sends.remove(send);
  --throttled_sends_;
  waiting_sends -= 1;
}

[[gnu::noinline]] void Sender::wait_for(Stream &stream, Outcome obstacle) {
  if (obstacle == Outcome::no_room) {
    stream.resume = on_room;
    stream.client = this;
    return weft_endpoint_enqueue(&stream.peer.endpoint(), &stream);
  }
  const Shortage shortage = obstacle == Outcome::no_peer_credit ? Shortage::peer : Shortage::stream;
  if (shortage == Shortage::peer) stream.peer.starved_streams.admit(stream);
  if (std::exchange(stream.send_window.told_shortage, shortage) == shortage) return;
  const weft_transfer &first =
      static_cast<TransferState *>(stream.queued_sends.front())->transfer();
  throttled.raise(stream.context_id, first.rank, first.tag, weft_buffer_size(&first.buffer));
  times_throttled += 1;
  ++stream.peer.traffic.times_throttled;
  request_credit(stream);
}

void Sender::report_blocked(Stream &stream) {
  if (!std::exchange(stream.send_window.told_blocked, true)) request_credit(stream);
}

void Sender::pump(Stream &stream) {
  while (auto *send = static_cast<TransferState *>(stream.queued_sends.front())) {
    const Outcome outcome = dispatch(*send, WEFT_SEND_MAY_HOLD);
    if (outcome != Outcome::delivered && outcome != Outcome::unanswered)
      return wait_for(stream, outcome);
    dequeue(*send);
    if (outcome == Outcome::delivered) complete(environment_, send->transfer(), WEFT_OK);
  }
  retract_credit_request(stream);
}

void Sender::on_room(weft_sender *stream) {
  static_cast<Sender *>(stream->client)->pump(static_cast<Stream &>(*stream));
}

TransferState &Sender::find_unanswered(Peer &to, std::uint64_t send_id) {
  const weft_exposure *exposure = weft_exposure_of(&to.endpoint(), send_id);
  if (exposure == nullptr || exposure->client != this)
    environment_.reject(to.number(), "an answer to a send that awaits none");
  return *static_cast<TransferState *>(exposure->item);
}

void Sender::end_unanswered(TransferState &send, weft_result result) {
  Stream &stream = *send.stream;
  weft_conceal(&stream.peer.endpoint(), send.send_id);
  stream.peer.lead_bytes -= send.lead_size;
  --stream.unanswered_sends;
  stream.deferred_sends -= send.deferred;
  throttled_sends_ -= send.deferred;
  if (send.cancelling && --cancels_[&stream.peer].count == 0) cancels_.erase(&stream.peer);
  complete(environment_, send.transfer(), result);
  if (stream.unanswered_sends == 0) pump(stream);
}

// After a dropped lead the next few sends go without one: the peer posts its receives late, and the
// lead has taken the link for nothing.
void Sender::on(Peer &from, const wire::Finish &finish) {
  constexpr std::uint32_t leads_skipped_per_drop = 7;
  if (finish.send_id == wire::Finish::lead_was_dropped)
    from.leads_to_skip = leads_skipped_per_drop;
  else
    end_unanswered(find_unanswered(from, finish.send_id), WEFT_OK);
}

void Sender::on(Peer &from, const wire::Cancelled &cancelled) {
  TransferState &send = find_unanswered(from, cancelled.send_id);
  end_unanswered(send, send.stream->context.cancelled_result);
}

void Sender::on(Peer &from, const wire::Grant &grant) {
  Stream *stream = directory_.existing_stream(from, grant.context);
  if (stream == nullptr) return;
  stream->send_window.accept(grant);
  pump(*stream);
}

void Sender::on(Peer &from, const wire::PeerGrant &grant) {
  from.send_window.accept(grant);
  while (from.send_window.is_open() && !from.starved_streams.empty()) {
    Stream &stream = from.starved_streams.front();
    from.starved_streams.remove(stream);
    pump(stream);
  }
}

void Sender::cancel(weft_transfer &send) {
  TransferState &pending = TransferState::of(send);
  Stream &stream = *pending.stream;
  if (pending.phase == Phase::unanswered) {
    await_cancel(pending);
    stream.peer.post(wire::Cancel{stream.context_id, pending.send_id});
  } else if (pending.phase == Phase::queued) {
    dequeue(pending);
    complete(environment_, send, WEFT_CANCELLED);
    pump(stream);
  }
}

void Sender::await_cancel(TransferState &send) {
  if (!std::exchange(send.cancelling, true)) ++cancels_[&send.stream->peer].count;
}

std::vector<TransferState *> Sender::unanswered_to(Peer &peer) const {
  std::vector<TransferState *> sends;
  auto collect = [&](const weft_exposure &exposure) {
    if (exposure.client == this) sends.push_back(static_cast<TransferState *>(exposure.item));
  };
  weft_visit_exposures(
      &peer.endpoint(),
      [](void *visit, const weft_exposure *each) {
        (*static_cast<decltype(collect) *>(visit))(*each);
      },
      &collect);
  return sends;
}

void Sender::fail_queued(Stream &stream, weft_result result) {
  while (auto *send = static_cast<TransferState *>(stream.queued_sends.front())) {
    dequeue(*send);
    complete(environment_, send->transfer(), result);
  }
  retract_credit_request(stream);
}

void Sender::fail_unanswered(Peer &dead) {
  for (TransferState *send : unanswered_to(dead)) end_unanswered(*send, WEFT_PEER_FAILED);
}

void Sender::withdraw_unanswered(Stream &stream) {
  if (stream.unanswered_sends == 0) return;
  for (TransferState *send : unanswered_to(stream.peer))
    if (send->stream == &stream) await_cancel(*send);
  stream.peer.post(wire::Cancel{stream.context_id, wire::Cancel::all});
}

std::int64_t Sender::interrupt_for_cancels(std::int64_t now_ns) {
  constexpr std::int64_t first_interval_ns = 2'000'000, longest_interval_ns = 1'000'000'000;
  std::int64_t earliest_ns = INT64_MAX;
  for (auto &[peer, cancels] : cancels_) {
    if (now_ns >= cancels.interrupt_at_ns) {
      if (cancels.interval_ns != 0) environment_.interrupt(peer->endpoint());
      cancels.interval_ns =
          std::clamp(4 * cancels.interval_ns, first_interval_ns, longest_interval_ns);
      cancels.interrupt_at_ns = now_ns + cancels.interval_ns;
    }
    earliest_ns = std::min(earliest_ns, cancels.interrupt_at_ns);
  }
  return earliest_ns;
}

} // namespace weft::pml
