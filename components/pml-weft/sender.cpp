#include "sender.hpp"

namespace weft::pml {
namespace {

using Phase = Pending::Phase;

Counter rendezvous_sends{"rendezvous_sends",
                         "Sends whose bytes stayed here until the receiver asked for them."};
Counter times_throttled{"times_throttled", "How often sends ran out of a receiver's credit."};
const Event throttled{"throttled", "context,dest,tag,bytes",
                      "A send has run out of its receiver's credit, and waits."};

wire::Envelope envelope_of(const weft_transfer &send) {
  return {send.context->id, send.context->rank, send.tag};
}

bool is_small(Pending &send) {
  return weft_buffer_size(&send.transfer().buffer) <= send.stream->channel.eager_limit();
}

// Whether its send is complete as soon as its bytes have left.
bool is_buffered(Pending &send) { return send.transfer().kind == WEFT_SEND && is_small(send); }

std::uint64_t cost_of(Pending &send) {
  return descriptor_cost + (is_small(send) ? weft_buffer_size(&send.transfer().buffer) : 0);
}

void notify(Stream &stream) {
  const Allowance &allowance = stream.allowance;
  auto *first = static_cast<Pending *>(stream.queued_sends.front());
  const Shortage shortage = first != nullptr ? allowance.told_shortage : Shortage::none;
  stream.channel.post(wire::Notice{.context = stream.context_id,
                                   .need = shortage == Shortage::stream ? cost_of(*first) : 0,
                                   .grants_seen = allowance.grants_seen(),
                                   .starved = shortage != Shortage::none,
                                   .pleading = allowance.told_pleading});
}

// Once nothing waits for credit, the receiver can stop looking after the stream.
void retract_notice(Stream &stream) {
  Allowance &allowance = stream.allowance;
  if (!stream.queued_sends.empty() || stream.deferred_offers != 0 ||
      (allowance.told_shortage == Shortage::none && !allowance.told_pleading))
    return;
  allowance.told_shortage = Shortage::none;
  allowance.told_pleading = false;
  notify(stream);
}

} // namespace

// A stream can always start with two messages of the largest eager size.
bool Sender::open_window(Stream &stream, std::uint64_t cost) const {
  const std::uint64_t largest = descriptor_cost + stream.channel.eager_limit();
  stream.allowance.raise_to(std::max(settings_.window, 2 * largest));
  return stream.allowance.covers(cost);
}

bool Sender::start(weft_transfer &send, Caller caller) {
  Stream &stream = directory_.stream(*send.context, send.rank);
  Pending &pending = Pending::begin(send, Phase::queued, &stream);
  pending.caller = caller;
  count(stream.channel, weft_buffer_size(&send.buffer));
  if (!stream.queued_sends.empty()) {
    enqueue(pending);
    return false;
  }
  const Outcome outcome = dispatch(pending, 0);
  if (outcome == Outcome::delivered) {
    send.result = WEFT_OK;
    return true;
  }
  if (outcome != Outcome::offered) {
    enqueue(pending);
    wait_for(stream, outcome);
  }
  return false;
}

Sender::Outcome Sender::dispatch(Pending &send, unsigned flags) {
  Stream &stream = *send.stream;
  const std::uint64_t cost = cost_of(send);
  const bool stream_has_credit = has_credit(stream, cost);
  if (!stream_has_credit || !stream.channel.allowance.is_open()) [[unlikely]]
    return dispatch_descriptor(send, stream_has_credit, flags);

  const weft_transfer &transfer = send.transfer();
  Outcome outcome = Outcome::no_room;
  if (!is_small(send))
    outcome = offer(send, false, flags);
  else if (transfer.kind == WEFT_SEND_SYNCHRONOUS)
    outcome = send_synchronously(send, flags);
  else if (stream.channel.write(envelope_of(transfer), transfer.buffer, flags))
    outcome = Outcome::delivered;
  if (outcome != Outcome::no_room) spend(stream, cost);
  return outcome;
}

// Without credit a send may still be offered, on a descriptor that the receiver has lent. And while
// other streams fill the peer's window, this one goes on with one offer at a time, which costs the
// receiver less than the stream itself does.
Sender::Outcome Sender::dispatch_descriptor(Pending &send, bool stream_has_credit, unsigned flags) {
  Stream &stream = *send.stream;
  const bool borrows = !stream_has_credit || stream.offers != 0;
  if (borrows && !stream.allowance.has_lent_descriptor())
    return stream_has_credit ? Outcome::no_peer_credit : Outcome::no_stream_credit;
  if (offer(send, is_buffered(send), flags) == Outcome::no_room) return Outcome::no_room;
  if (borrows) stream.allowance.use_lent_descriptor();
  spend(stream, descriptor_cost);
  return Outcome::offered;
}

// Every send that awaits an answer is exposed, so that the answer can name it by its region's id.
weft_region Sender::expose(Pending &send) {
  const unsigned attended = send.caller == Caller::waits ? WEFT_EXPOSE_ATTENDED : 0;
  const weft_exposure exposure{.buffer = send.transfer().buffer,
                               .access = WEFT_ACCESS_READ,
                               .flags = is_small(send) ? WEFT_EXPOSE_NO_KEY : attended,
                               .on_sent =
                                   [](void *sender, std::uint64_t, void *sent) {
                                     static_cast<Sender *>(sender)->end_offer(
                                         *static_cast<Pending *>(sent), WEFT_OK);
                                   },
                               .client = this,
                               .item = &send};
  return weft_expose(&send.stream->channel.endpoint(), &exposure);
}

Sender::Outcome Sender::send_synchronously(Pending &send, unsigned flags) {
  Channel &channel = send.stream->channel;
  const wire::SynchronousEnvelope header{envelope_of(send.transfer()), expose(send).id};
  if (channel.write(header, send.transfer().buffer, flags))
    return await_answer(send, header.offer_id, false);
  weft_conceal(&channel.endpoint(), header.offer_id);
  return Outcome::no_room;
}

Sender::Outcome Sender::offer(Pending &send, bool deferred, unsigned flags) {
  Channel &channel = send.stream->channel;
  const wire::Offer record{.envelope = envelope_of(send.transfer()),
                           .size = weft_buffer_size(&send.transfer().buffer),
                           .deferred = deferred,
                           .region = expose(send)};
  if (!channel.write(record, nullptr, 0, flags)) {
    weft_conceal(&channel.endpoint(), record.region.id);
    return Outcome::no_room;
  }
  rendezvous_sends += 1;
  return await_answer(send, record.region.id, deferred);
}

Sender::Outcome Sender::await_answer(Pending &send, std::uint64_t offer_id, bool deferred) {
  send.phase = Phase::offered;
  send.offer_id = offer_id;
  send.deferred = deferred;
  ++send.stream->offers;
  send.stream->deferred_offers += deferred;
  throttled_sends_ += deferred;
  return Outcome::offered;
}

void Sender::enqueue(Pending &send) {
  send.stream->queued_sends.push_back(send);
  ++throttled_sends_;
  waiting_sends += 1;
}

void Sender::dequeue(Pending &send) {
  send.stream->queued_sends.remove(send);
  --throttled_sends_;
  waiting_sends -= 1;
}

void Sender::wait_for(Stream &stream, Outcome obstacle) {
  if (obstacle == Outcome::no_room) {
    stream.resume = on_room;
    stream.client = this;
    return weft_endpoint_enqueue(&stream.channel.endpoint(), &stream);
  }
  const Shortage shortage = obstacle == Outcome::no_peer_credit ? Shortage::peer : Shortage::stream;
  if (shortage == Shortage::peer) stream.channel.starved_streams.admit(stream);
  if (std::exchange(stream.allowance.told_shortage, shortage) == shortage) return;
  const weft_transfer &first = static_cast<Pending *>(stream.queued_sends.front())->transfer();
  throttled.raise(stream.context_id, first.rank, first.tag, weft_buffer_size(&first.buffer));
  times_throttled += 1;
  ++stream.channel.traffic.times_throttled;
  notify(stream);
}

void Sender::plead(Stream &stream) {
  if (!std::exchange(stream.allowance.told_pleading, true)) notify(stream);
}

void Sender::pump(Stream &stream) {
  while (auto *send = static_cast<Pending *>(stream.queued_sends.front())) {
    const Outcome outcome = dispatch(*send, WEFT_SEND_MAY_HOLD);
    if (outcome != Outcome::delivered && outcome != Outcome::offered)
      return wait_for(stream, outcome);
    dequeue(*send);
    if (outcome == Outcome::delivered) complete(host_, send->transfer(), WEFT_OK);
  }
  retract_notice(stream);
}

void Sender::on_room(weft_sender *stream) {
  static_cast<Sender *>(stream->client)->pump(static_cast<Stream &>(*stream));
}

Pending &Sender::offered(Channel &to, std::uint64_t offer_id) {
  const weft_exposure *exposure = weft_exposure_of(&to.endpoint(), offer_id);
  if (exposure == nullptr || exposure->client != this)
    host_.reject(to.peer(), "an answer to a message that was never offered");
  return *static_cast<Pending *>(exposure->item);
}

void Sender::end_offer(Pending &send, weft_result result) {
  Stream &stream = *send.stream;
  weft_conceal(&stream.channel.endpoint(), send.offer_id);
  --stream.offers;
  stream.deferred_offers -= send.deferred;
  throttled_sends_ -= send.deferred;
  complete(host_, send.transfer(), result);
  if (stream.offers == 0) pump(stream);
}

void Sender::on(Channel &from, const wire::Finished &finished) {
  end_offer(offered(from, finished.offer_id), WEFT_OK);
}

void Sender::on(Channel &from, const wire::Withdrawn &withdrawn) {
  end_offer(offered(from, withdrawn.offer_id), WEFT_CANCELLED);
}

void Sender::on(Channel &from, const wire::Grant &grant) {
  Stream *stream = directory_.existing_stream(from, grant.context);
  if (stream == nullptr) return;
  stream->allowance.accept(grant);
  pump(*stream);
}

void Sender::on(Channel &from, const wire::PeerGrant &grant) {
  from.allowance.accept(grant);
  while (from.allowance.is_open() && !from.starved_streams.empty()) {
    Stream &stream = from.starved_streams.front();
    from.starved_streams.remove(stream);
    pump(stream);
  }
}

void Sender::cancel(weft_transfer &send) {
  Pending &pending = Pending::of(send);
  Stream &stream = *pending.stream;
  if (pending.phase == Phase::offered) {
    stream.channel.post(wire::Withdraw{stream.context_id, pending.offer_id});
  } else if (pending.phase == Phase::queued) {
    dequeue(pending);
    complete(host_, send, WEFT_CANCELLED);
    pump(stream);
  }
}

} // namespace weft::pml
