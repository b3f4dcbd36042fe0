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
  return weft_buffer_size(&send.transfer().buffer) <=
         send.stream->channel.route().limits.eager_limit;
}

bool goes_eagerly(Pending &send) { return send.transfer().kind == WEFT_SEND && is_small(send); }

std::uint64_t cost_of(Pending &send) {
  return descriptor_cost + (goes_eagerly(send) ? weft_buffer_size(&send.transfer().buffer) : 0);
}

void notify(Stream &stream) {
  auto *first = static_cast<Pending *>(stream.queued_sends.front());
  stream.channel.post(
      wire::Notice{.context = stream.context_id,
                   .need = stream.allowance.told_starved && first != nullptr ? cost_of(*first) : 0,
                   .grants_seen = stream.allowance.grants_seen(),
                   .pleading = stream.allowance.told_pleading});
}

weft_result expose(Pending &send, weft_key &key) {
  const weft_route &route = send.stream->channel.route();
  void *base = weft_buffer_run(&send.transfer().buffer);
  const std::size_t size = weft_buffer_size(&send.transfer().buffer);
  if (send.caller == Caller::waits && route.btl->expose_attended != nullptr)
    return route.btl->expose_attended(route.link, base, size, &key);
  if (route.btl->expose == nullptr) return WEFT_DECLINED;
  return route.btl->expose(route.link, base, size, WEFT_ACCESS_READ, &key);
}

void conceal(Pending &send) {
  const weft_route &route = send.stream->channel.route();
  if (send.exposed && route.btl->conceal != nullptr) route.btl->conceal(route.link, send.key);
}

} // namespace

// A stream can always start with two messages of the largest eager size.
bool Sender::draw_credit(Stream &stream, std::uint64_t cost) const {
  const std::uint64_t largest = descriptor_cost + stream.channel.route().limits.eager_limit;
  return stream.allowance.draw(cost, std::max(settings_.window, 2 * largest),
                               stream.channel.opening_pool);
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
  if (!has_credit(stream, cost)) {
    if (!stream.allowance.has_lent_descriptor()) return Outcome::no_credit;
    const Outcome outcome = offer(send, goes_eagerly(send), flags);
    if (outcome == Outcome::offered) stream.allowance.spend_lent_descriptor();
    return outcome;
  }

  const weft_transfer &transfer = send.transfer();
  Outcome outcome = Outcome::no_room;
  if (!goes_eagerly(send))
    outcome = offer(send, false, flags);
  else if (stream.channel.write_part(envelope_of(transfer), transfer.buffer, 0,
                                     weft_buffer_size(&transfer.buffer), flags))
    outcome = Outcome::delivered;
  if (outcome != Outcome::no_room) stream.allowance.spend(cost);
  return outcome;
}

Sender::Outcome Sender::offer(Pending &send, bool deferred, unsigned flags) {
  Channel &channel = send.stream->channel;
  const weft_buffer &buffer = send.transfer().buffer;
  wire::Offer record{.envelope = envelope_of(send.transfer()),
                     .size = weft_buffer_size(&buffer),
                     .id = offers_.add(send),
                     .deferred = deferred};
  send.exposed = !is_small(send) && buffer.layout->dense && expose(send, record.key) == WEFT_OK;
  send.key = record.key;
  if (send.exposed) {
    record.address = reinterpret_cast<std::uintptr_t>(weft_buffer_run(&buffer));
    record.transport = channel.transport_id();
  }
  if (!channel.write(record, nullptr, 0, flags)) {
    conceal(send);
    offers_.remove(record.id);
    return Outcome::no_room;
  }
  rendezvous_sends += 1;
  send.phase = Phase::offered;
  send.offer_id = record.id;
  send.deferred = deferred;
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
    stream.channel.stalled_streams.admit(stream);
  } else if (!std::exchange(stream.allowance.told_starved, true)) {
    const weft_transfer &first = static_cast<Pending *>(stream.queued_sends.front())->transfer();
    throttled.raise(stream.context_id, first.rank, first.tag, weft_buffer_size(&first.buffer));
    times_throttled += 1;
    ++stream.channel.traffic.times_throttled;
    notify(stream);
  }
}

void Sender::plead(Stream &stream) {
  if (!std::exchange(stream.allowance.told_pleading, true)) notify(stream);
}

// Returns false if the transport has run out of room.
bool Sender::pump(Stream &stream) {
  while (auto *send = static_cast<Pending *>(stream.queued_sends.front())) {
    const Outcome outcome = dispatch(*send, WEFT_SEND_MAY_HOLD);
    if (outcome == Outcome::no_credit || outcome == Outcome::no_room) {
      wait_for(stream, outcome);
      return outcome != Outcome::no_room;
    }
    dequeue(*send);
    if (outcome == Outcome::delivered) complete(host_, send->transfer(), WEFT_OK);
  }
  return true;
}

// Fragments are small enough for the receiver to unpack one while the next is packed.
void Sender::pump_pulled(Channel &channel) {
  constexpr std::size_t smallest_fragment = 8192;
  const weft_link_limits &limits = channel.route().limits;
  const std::size_t fragment = std::min(std::max(limits.eager_limit, smallest_fragment),
                                        limits.max_message - sizeof(wire::Data));
  while (auto *send = static_cast<Pending *>(channel.pulled_sends.front())) {
    weft_transfer &transfer = send->transfer();
    while (const std::size_t size = std::min(fragment, transfer.matched_size - send->offset)) {
      if (!channel.write_part(wire::Data{send->fetch_id}, transfer.buffer, send->offset, size,
                              WEFT_SEND_MAY_HOLD))
        return;
      send->offset += size;
    }
    channel.pulled_sends.remove(*send);
    complete(host_, transfer, WEFT_OK);
  }
}

void Sender::on_room(Channel &channel) {
  if (!channel.flush_backlog()) return;
  // A stream that runs out of room again goes to the back, so that streams share the link.
  while (!channel.stalled_streams.empty()) {
    Stream &stream = channel.stalled_streams.front();
    channel.stalled_streams.remove(stream);
    if (!pump(stream)) return;
  }
  if (!channel.pulled_sends.empty()) pump_pulled(channel);
}

Pending &Sender::take_offer(const Channel &from, std::uint64_t offer_id) {
  Pending *send = offers_.find(offer_id);
  if (send == nullptr || &send->stream->channel != &from)
    host_.reject(from.peer(), "an answer to a message that was never offered");
  offers_.remove(offer_id);
  conceal(*send);
  send->stream->deferred_offers -= send->deferred;
  throttled_sends_ -= send->deferred;
  return *send;
}

void Sender::on(Channel &from, const wire::Pull &pull) {
  Pending &send = take_offer(from, pull.offer_id);
  if (pull.size > weft_buffer_size(&send.transfer().buffer))
    host_.reject(from.peer(), "a request for more than was offered");
  send.phase = Phase::pulled;
  send.fetch_id = pull.fetch_id;
  send.offset = 0;
  send.transfer().matched_size = pull.size;
  from.pulled_sends.push_back(send);
  pump_pulled(from);
}

void Sender::on(Channel &from, const wire::Finished &finished) {
  complete(host_, take_offer(from, finished.offer_id).transfer(), WEFT_OK);
}

void Sender::on(Channel &from, const wire::Withdrawn &withdrawn) {
  complete(host_, take_offer(from, withdrawn.offer_id).transfer(), WEFT_CANCELLED);
}

void Sender::on(Channel &from, const wire::Grant &grant) {
  Stream *stream = directory_.existing_stream(from, grant.context);
  if (stream == nullptr) return;
  stream->allowance.accept(grant);
  stream->allowance.give_back(from.opening_pool);
  pump(*stream);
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
