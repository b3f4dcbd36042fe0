#include "receiver.hpp"

namespace weft::pml {

using Phase = Pending::Phase;
using State = Message::State;

namespace {

constexpr std::size_t most_read_ahead = 256;

Counter unexpected_arrivals{"unexpected_arrivals",
                            "Messages that arrived before their receive was posted."};
Counter direct_reads{"direct_reads",
                     "Rendezvous whose bytes the transport read out of the sender's memory."};
const Event arrived_early{"unexpected_arrived", "context,source,tag,bytes",
                          "A message has arrived before its receive was posted."};
const Event left_queue{"unexpected_removed", "context,source,tag,bytes",
                       "A waiting message has been received, claimed by a probe, or cancelled."};

} // namespace

Receiver::~Receiver() {
  fetches_.for_each([](Fetch &unfinished) {
    if (unfinished.message != nullptr) unfinished.message->state = State::offered;
    delete &unfinished;
  });
}

void Receiver::hold(Stream &stream, Message::Owned &&message) {
  unexpected_arrivals += 1;
  arrived_early.raise(stream.context_id, message->source, message->tag, message->size);
  treasury_.hold(stream, *message);
  stream.context.hold(stream, std::move(message));
}

Message::Owned Receiver::take(Stream &stream, Message &message) {
  left_queue.raise(stream.context_id, message.source, message.tag, message.size);
  const bool oldest = stream.unexpected.front() == &message;
  if (oldest) stream.account.repay(message.cost());
  Message::Owned taken = stream.context.release(stream, message);
  const bool deferred = taken->state == State::offered && taken->deferred;
  // A backlog of deferred offers comes a window at a time, and not a round trip each.
  if (deferred && oldest) [[unlikely]]
    absorb(stream, treasury_.room_to_read_ahead(stream), most_read_ahead);
  treasury_.release(stream, *taken);
  if (deferred) [[unlikely]]
    treasury_.matched_deferred(stream);
  return taken;
}

// A sender whose message is still in a transport is waiting too, so it must get in line first.
Stream *Receiver::choose_sender(const weft_transfer &receive) {
  constexpr int max_rounds = 16;
  for (int round = 0; round < max_rounds && host_.poll(); ++round) {
  }
  return static_cast<Context *>(receive.context)->next_in_line(receive.tag);
}

bool Receiver::start_from_anyone(weft_transfer &receive) {
  if (Stream *stream = choose_sender(receive))
    return start(receive, take(*stream, *stream->find_unexpected(receive.tag)));
  static_cast<Context *>(receive.context)->post(Pending::begin(receive, Phase::posted, nullptr));
  return false;
}

bool Receiver::start(weft_transfer &receive, Message::Owned message) {
  record_match(receive, message->source, message->tag, message->size);
  if (message->state == State::attached || message->state == State::absorbed) {
    if (message->synchronous) [[unlikely]]
      directory_.channel(message->peer).post(wire::Finished{message->offer.id});
    receive.result = fill(receive, message->payload());
    return true;
  }
  Pending::begin(receive, Phase::fetching, nullptr);
  if (message->state == State::absorbing) {
    message->fetch->receive = &receive;
    return false;
  }
  if (!fetch(receive, directory_.channel(message->peer), message->offer)) return false;
  receive.result = outcome(receive);
  return true;
}

bool Receiver::probe(weft_transfer &probe, Message::Owned *claim) {
  Stream *stream = nullptr;
  if (probe.rank != WEFT_ANY_SOURCE)
    stream = &directory_.stream(*probe.context, probe.rank);
  else if (static_cast<Context *>(probe.context)->next_in_line(probe.tag) != nullptr)
    stream = choose_sender(probe); // A probe that finds nothing leaves polling to its caller.
  Message *message = stream != nullptr ? stream->find_unexpected(probe.tag) : nullptr;
  if (message == nullptr) return false;
  record_match(probe, message->source, message->tag, message->size);
  probe.result = WEFT_OK;
  if (claim != nullptr) *claim = take(*stream, *message);
  return true;
}

void Receiver::cancel(weft_transfer &receive) {
  Pending &pending = Pending::of(receive);
  if (pending.phase != Phase::posted) return;
  static_cast<Context *>(receive.context)->unpost(pending);
  record_match(receive, WEFT_ANY_SOURCE, WEFT_ANY_TAG, 0);
  complete(host_, receive, WEFT_CANCELLED);
}

weft_turn Receiver::on(Channel &from, const wire::SynchronousEnvelope &header,
                       std::span<const std::byte> payload) {
  Stream &stream = directory_.stream(from, header.envelope.context);
  if (Pending *receive = arrive(stream, header.envelope.tag, payload.size())) {
    from.post(wire::Finished{header.offer_id});
    return deliver(stream, *receive, header.envelope, payload);
  }
  Message::Owned message =
      Message::attach(from.peer(), header.envelope, payload.data(), payload.size());
  message->synchronous = true;
  message->offer.id = header.offer_id;
  hold(stream, std::move(message));
  return WEFT_TURN_GOES_ON;
}

weft_turn Receiver::on(Channel &from, const wire::Offer &offer) {
  if (offer.deferred != 0 && (offer.size > WEFT_MAX_EAGER || offer.region.direct_access != 0))
    host_.reject(from.peer(), "the offer of a small message that is not small");
  Stream &stream = directory_.stream(from, offer.envelope.context);
  stream.account.arrive(descriptor_cost);
  count(offer.size);
  Pending *pending = stream.context.take_posted(stream, offer.envelope.tag);
  if (pending == nullptr) {
    hold(stream, Message::describe(from.peer(), offer));
    return WEFT_TURN_GOES_ON;
  }
  const weft_turn turn = turn_after(*pending);
  pending->phase = Phase::fetching;
  weft_transfer &receive = pending->transfer();
  record_match(receive, offer.envelope.source, offer.envelope.tag, offer.size);
  if (fetch(receive, from, offer.region)) complete(host_, receive, outcome(receive));
  treasury_.matched(stream, descriptor_cost);
  if (offer.deferred != 0) treasury_.matched_deferred(stream);
  return turn;
}

void Receiver::withdraw(Stream &stream, std::uint64_t offer_id) {
  Message *message = stream.find_withdrawable(offer_id);
  if (message == nullptr) return;
  message->deferred = false; // A cancel is no reason to read ahead.
  take(stream, *message);
  stream.channel.post(wire::Withdrawn{offer_id});
}

// Returns true if the bytes are already in place.
bool Receiver::fetch(weft_transfer &receive, Channel &from, const weft_region &offer) {
  std::unique_ptr<Fetch> fetch = make_fetch(from, offer);
  fetch->local = receive.buffer;
  fetch->size = fitting_size(receive);
  fetch->receive = &receive;
  return start_fetch(std::move(fetch));
}

std::unique_ptr<Fetch> Receiver::make_fetch(Channel &from, const weft_region &offer) {
  auto fetch = std::make_unique<Fetch>();
  fetch->remote = offer;
  fetch->done = on_fetched;
  fetch->receiver = this;
  fetch->channel = &from;
  return fetch;
}

// Returns true if it has ended already.
bool Receiver::start_fetch(std::unique_ptr<Fetch> fetch) {
  if (!weft_bulk_read(&fetch->channel->endpoint(), fetch.get())) {
    fetches_.push_back(*fetch.release());
    return false;
  }
  acknowledge(*fetch);
  return true;
}

void Receiver::acknowledge(const Fetch &fetch) {
  if (fetch.by_fragments) return;
  direct_reads += fetch.size != 0 ? 1 : 0;
  fetch.channel->post(wire::Finished{fetch.remote.id});
}

void Receiver::on_fetched(weft_bulk *bulk) {
  const std::unique_ptr<Fetch> fetch(static_cast<Fetch *>(bulk));
  acknowledge(*fetch);
  if (weft_transfer *receive = fetch->receive) {
    complete(fetch->receiver->host_, *receive,
             fetch->storage ? fill(*receive, fetch->storage.get()) : outcome(*receive));
  } else if (Message *message = fetch->message) {
    message->state = State::absorbed;
    message->absorbed_bytes = fetch->storage.release();
  }
}

std::uint64_t Receiver::absorb(Stream &stream, std::uint64_t amount, std::size_t depth) {
  for (Tagged *member = stream.unexpected.front(); member != nullptr && amount != 0 && depth-- != 0;
       member = member->next) {
    auto &message = static_cast<Message &>(*member);
    if (message.state != State::offered || !message.deferred) continue;
    amount -= std::min(amount, message.size);
    treasury_.absorb(stream.channel, message.size);
    const std::uint64_t offer_id = message.offer.id;
    if (stream.withdrawable) stream.withdrawable->erase(offer_id);
    if (message.size == 0) {
      message.state = State::absorbed;
      message.absorbed_bytes = nullptr;
      stream.channel.post(wire::Finished{offer_id});
      continue;
    }
    std::unique_ptr<Fetch> fetch = make_fetch(stream.channel, message.offer);
    fetch->size = message.size;
    fetch->storage = std::make_unique_for_overwrite<std::byte[]>(message.size);
    fetch->local = {fetch->storage.get(), static_cast<std::int64_t>(message.size),
                    weft_byte_layout()};
    fetch->message = &message;
    message.state = State::absorbing;
    message.fetch = fetch.get();
    start_fetch(std::move(fetch)); // A small message has no key, so its bytes come later.
  }
  return amount;
}

} // namespace weft::pml
