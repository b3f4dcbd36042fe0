#include "receiver.hpp"

namespace weft::pml {

using Phase = TransferState::Phase;
using State = UnexpectedMessage::State;

namespace {

constexpr std::size_t most_prefetched = 256;

Counter unexpected_arrivals{"unexpected_arrivals",
                            "Messages that arrived before their receive was posted."};
Counter direct_reads{"direct_reads",
                     "Rendezvous whose bytes the transport read out of the sender's memory."};
const Event arrived_early{"unexpected_arrived", "context,source,tag,bytes",
                          "A message has arrived before its receive was posted."};
const Event left_queue{"unexpected_removed", "context,source,tag,bytes",
                       "A waiting message has been received, claimed by a probe, or cancelled."};

// Whether a Finish should wait for the end of its lead. A network transport may have to send bytes
// again until they have arrived, so an early Finish makes it copy the lead. A late one delays the
// receive instead, which matters only if this process has nothing else under way with the sender.
bool prefers_late_finish(Peer &from) {
  return !from.endpoint().route.btl->shares_memory &&
         (from.inbound.turn == WEFT_TURN_GOES_ON || from.lead_bytes != 0);
}

} // namespace

Receiver::~Receiver() {
  fetches_.for_each([](Fetch &unfinished) {
    if (unfinished.message != nullptr) unfinished.message->state = State::remote;
    delete &unfinished;
  });
}

// Ends the sender's turn, unless older messages are waiting too. The program may be probing for
// this one, and about to receive it. Fragments that stay in the transport until then are copied
// only once, and a look for a next message would cost a trip to the sender's core.
weft_turn Receiver::hold(Stream &stream, UnexpectedMessage::Owned &&message) {
  const weft_turn turn = stream.unexpected.empty() ? WEFT_TURN_ENDS : WEFT_TURN_GOES_ON;
  unexpected_arrivals += 1;
  arrived_early.raise(stream.context_id, message->source, message->tag, message->size);
  budget_.hold(stream, *message);
  stream.context.hold(stream, std::move(message));
  return turn;
}

[[gnu::flatten]] weft_turn Receiver::match_or_hold(Stream &stream, wire::Envelope envelope,
                                                   std::span<const std::byte> payload) {
  if (TransferState *receive = stream.context.take_posted(stream, envelope.tag)) {
    const weft_turn turn = turn_after(*receive);
    deliver(stream, *receive, envelope, payload);
    return turn;
  }
  return hold(stream, UnexpectedMessage::attach(stream.peer.number(), envelope, payload.data(),
                                                payload.size()));
}

UnexpectedMessage::Owned Receiver::take(Stream &stream, UnexpectedMessage &message) {
  left_queue.raise(stream.context_id, message.source, message.tag, message.size);
  const bool oldest = stream.unexpected.front() == &message;
  if (oldest) stream.receive_window.repay(message.cost());
  UnexpectedMessage::Owned taken = stream.context.release(stream, message);
  const bool deferred = taken->state == State::remote && taken->deferred;
  // Deferred payloads are fetched a window at a time, and not with a round trip each.
  if (deferred && oldest) [[unlikely]]
    prefetch(stream, budget_.room_to_prefetch(stream), most_prefetched);
  budget_.release(stream, *taken);
  if (deferred) [[unlikely]]
    budget_.matched_deferred(stream);
  return taken;
}

// Polls first, so that a sender whose message is still in a transport gets its place in the line.
Stream *Receiver::choose_sender(const weft_transfer &receive) {
  constexpr int max_rounds = 16;
  for (int round = 0; round < max_rounds && environment_.poll(); ++round) {
  }
  return static_cast<Context *>(receive.context)->next_in_line(receive.tag);
}

// While a like receive is posted, no message for it can be waiting, and those in the transports
// will be matched as they come. So a series of receives is posted without polls.
bool Receiver::start_from_anyone(weft_transfer &receive) {
  Context &context = *static_cast<Context *>(receive.context);
  const TransferState *earlier = context.first_wildcard();
  if (earlier == nullptr || earlier->tag != receive.tag)
    if (Stream *stream = choose_sender(receive))
      return start(receive, *stream, *stream->find_unexpected(receive.tag));
  context.post(TransferState::begin(receive, Phase::posted, nullptr));
  return false;
}

// A program that takes the only message waiting, as after a probe, often answers it next.
[[gnu::flatten]] bool Receiver::start(weft_transfer &receive, Stream &stream,
                                      UnexpectedMessage &message) {
  const bool is_over = start(receive, take(stream, message));
  if (stream.unexpected.empty()) stream.peer.expect_send();
  return is_over;
}

bool Receiver::start(weft_transfer &receive, UnexpectedMessage::Owned message) {
  record_match(receive, message->source, message->tag, message->size);
  if (message->state != State::attached && message->state != State::prefetched)
    return start_pending(receive, *message);
  if (message->synchronous) [[unlikely]]
    directory_.peer(message->peer).post(wire::Finish{message->region.id});
  receive.result = fill(receive, message->payload());
  return true;
}

// For a message whose bytes are not all here yet.
[[gnu::noinline]] bool Receiver::start_pending(weft_transfer &receive, UnexpectedMessage &message) {
  if (directory_.peer(message.peer).has_failed) {
    receive.result = WEFT_PEER_FAILED;
    return true;
  }
  TransferState::begin(receive, Phase::fetching, nullptr).parts_left = 0;
  if (message.state == State::prefetching) {
    message.fetch->receive = &receive;
    ++TransferState::of(receive).parts_left;
    return false;
  }
  Peer &from = directory_.peer(message.peer);
  if (message.state == State::arriving) {
    unpack(receive.buffer, 0, message.payload(),
           std::min<std::size_t>(from.inbound.offset, fitting_size(receive)));
    redirect(from.inbound, receive);
    return false;
  }
  const bool has_lead = from.inbound.is_whole_lead_of(message.region.id);
  if (message.has_lead && !has_lead) from.post(wire::Finish{wire::Finish::lead_was_dropped});
  if (!fetch(receive, from, message.region, has_lead)) return false;
  receive.result = outcome(receive);
  return true;
}

bool Receiver::probe(weft_transfer &probe, weft_message **claim) {
  Stream *stream = nullptr;
  if (probe.rank != WEFT_ANY_SOURCE)
    stream = &directory_.stream(*probe.context, probe.rank);
  else if (static_cast<Context *>(probe.context)->next_in_line(probe.tag) != nullptr)
    stream = choose_sender(probe); // A probe that finds nothing leaves polling to its caller.
  UnexpectedMessage *message = stream != nullptr ? stream->find_unexpected(probe.tag) : nullptr;
  if (message == nullptr) return false;
  record_match(probe, message->source, message->tag, message->size);
  probe.result = WEFT_OK;
  if (claim != nullptr)
    *claim = reinterpret_cast<weft_message *>(take(*stream, *message).release());
  return true;
}

void Receiver::cancel(weft_transfer &receive) {
  TransferState &pending = TransferState::of(receive);
  if (pending.phase != Phase::posted) return;
  static_cast<Context *>(receive.context)->unpost(pending);
  record_match(receive, WEFT_ANY_SOURCE, WEFT_ANY_TAG, 0);
  complete(environment_, receive, WEFT_CANCELLED);
}

weft_turn Receiver::on(Peer &from, const wire::SynchronousEnvelope &header,
                       std::span<const std::byte> payload) {
  Stream &stream = directory_.stream(from.number(), header.envelope.context);
  arrive(stream, payload.size());
  if (TransferState *receive = stream.context.take_posted(stream, header.envelope.tag)) {
    const weft_turn turn = turn_after(*receive);
    from.post(wire::Finish{header.send_id});
    deliver(stream, *receive, header.envelope, payload);
    return turn;
  }
  UnexpectedMessage::Owned message =
      UnexpectedMessage::attach(from.number(), header.envelope, payload.data(), payload.size());
  message->synchronous = true;
  message->region.id = header.send_id;
  return hold(stream, std::move(message));
}

weft_turn Receiver::on(Peer &from, const wire::PipelinedEnvelope &header) {
  if (header.size == 0 || header.size > WEFT_MAX_EAGER)
    environment_.reject(from.number(), "a pipelined message of an impossible size");
  begin_inbound(from, header.size);
  Stream &stream = directory_.stream(from.number(), header.envelope.context);
  arrive(stream, header.size);
  TransferState *pending = stream.context.take_posted(stream, header.envelope.tag);
  if (pending == nullptr)
    return hold(stream, UnexpectedMessage::await(from.number(), header, from.inbound));
  from.inbound.turn = turn_after(*pending);
  redirect(from.inbound, match(*pending, header.envelope, header.size));
  budget_.matched(stream, descriptor_cost + header.size);
  return WEFT_TURN_GOES_ON;
}

weft_turn Receiver::on(Peer &from, const wire::RequestToSend &rts,
                       std::span<const std::byte> lead_size) {
  auto lead = static_cast<wire::LeadSize>(rts.leads_all != 0 ? rts.size : 0);
  if (lead_size.size() == sizeof lead) std::memcpy(&lead, lead_size.data(), sizeof lead);
  if (lead > rts.size) environment_.reject(from.number(), "a lead that outruns its message");
  if (rts.deferred != 0 && (rts.size > WEFT_MAX_EAGER || rts.region.direct_access != 0))
    environment_.reject(from.number(), "a deferred message that is too large to be one");
  begin_inbound(from, lead);
  Stream &stream = directory_.stream(from.number(), rts.envelope.context);
  if (rts.deferred != 0) Budget::note_shortage(from);
  stream.receive_window.arrive(descriptor_cost);
  count(rts.size);
  TransferState *pending = stream.context.take_posted(stream, rts.envelope.tag);
  if (pending == nullptr) {
    if (lead != 0) from.inbound.lead_of = rts.region.id;
    UnexpectedMessage::Owned message = UnexpectedMessage::describe(from.number(), rts);
    message->has_lead = lead != 0;
    return hold(stream, std::move(message));
  }
  from.inbound.turn = turn_after(*pending);
  if (lead != 0 && lead == rts.size && prefers_late_finish(from))
    from.inbound.to_finish = rts.region.id;
  weft_transfer &receive = match(*pending, rts.envelope, rts.size);
  if (fetch(receive, from, rts.region, lead != 0))
    complete(environment_, receive, outcome(receive));
  budget_.matched(stream, descriptor_cost);
  if (rts.deferred != 0) budget_.matched_deferred(stream);
  return lead != 0 ? WEFT_TURN_GOES_ON : from.inbound.turn;
}

void Receiver::begin_inbound(Peer &from, std::uint64_t size) {
  if (from.inbound.is_under_way())
    environment_.reject(from.number(), "a message amid the fragments of another");
  from.inbound.begin(size);
}

void Receiver::redirect(Inbound &inbound, weft_transfer &receive) {
  inbound.receive = &receive;
  ++TransferState::of(receive).parts_left;
}

weft_turn Receiver::on_fragment(Peer &from, std::span<const std::byte> bytes) {
  Inbound &inbound = from.inbound;
  if (bytes.empty() || bytes.size() > inbound.size - inbound.offset)
    environment_.reject(from.number(), "a fragment that no message has announced");
  const bool is_in_place = place_of_fragment(inbound, bytes.size()) == bytes.data();
  const std::uint64_t offset = std::exchange(inbound.offset, inbound.offset + bytes.size());
  if (inbound.receive != nullptr && !is_in_place && offset < fitting_size(*inbound.receive))
    unpack(inbound.receive->buffer, offset, bytes.data(),
           std::min<std::size_t>(bytes.size(), fitting_size(*inbound.receive) - offset));
  else if (inbound.message != nullptr)
    weft_memcpy(inbound.message->payload() + offset, bytes.data(), bytes.size());
  if (inbound.is_under_way()) return WEFT_TURN_GOES_ON;
  if (inbound.to_finish != Inbound::no_send)
    from.post(wire::Finish{std::exchange(inbound.to_finish, Inbound::no_send)});
  if (weft_transfer *receive = std::exchange(inbound.receive, nullptr)) end_part(*receive);
  if (UnexpectedMessage *message = std::exchange(inbound.message, nullptr))
    message->state = State::attached;
  return inbound.turn;
}

void Receiver::end_part(weft_transfer &receive) {
  if (--TransferState::of(receive).parts_left == 0)
    complete(environment_, receive, outcome(receive));
}

void Receiver::drop_cancelled(Stream &stream, std::uint64_t send_id) {
  if (UnexpectedMessage *message = stream.find_cancellable(send_id)) drop(stream, *message);
}

void Receiver::drop(Stream &stream, UnexpectedMessage &message) {
  message.deferred = false; // A cancel is no reason to prefetch.
  const UnexpectedMessage::Owned dropped = take(stream, message);
  if (dropped->awaits_answer()) stream.peer.post(wire::Cancelled{dropped->region.id});
}

void Receiver::drop_all(Stream &stream) {
  while (UnexpectedMessage *message = stream.find_unexpected(WEFT_ANY_TAG)) drop(stream, *message);
}

// Leaves the messages whose senders await an answer. Such a sender may not have heard of the poison
// yet, and would take the answer for a cancel; it withdraws them itself once it has.
void Receiver::drop_complete(Stream &stream) {
  for (Tagged *next = stream.unexpected.front(); next != nullptr;)
    if (auto &message = static_cast<UnexpectedMessage &>(*std::exchange(next, next->next));
        !message.awaits_answer())
      drop(stream, message);
}

void Receiver::fail_posted(TransferState &receive, weft_result result) {
  weft_transfer &transfer = receive.transfer();
  static_cast<Context *>(transfer.context)->unpost(receive);
  record_match(transfer, transfer.rank, transfer.tag, 0);
  complete(environment_, transfer, result);
}

// An unexpected message that is left incomplete keeps its place, and fails the receive that matches
// it. Otherwise that receive would take the next message.
void Receiver::fail_arriving(Peer &dead) {
  const auto fail = [this](weft_transfer *receive) {
    if (receive != nullptr && receive->result == WEFT_PENDING)
      complete(environment_, *receive, WEFT_PEER_FAILED);
  };
  fail(std::exchange(dead.inbound.receive, nullptr));
  fetches_.for_each([&](Fetch &fetch) {
    if (fetch.peer != &dead) return;
    fail(fetch.receive);
    if (fetch.message != nullptr) fetch.message->state = State::lost;
    delete &fetch;
  });
}

// Brings a rendezvous's bytes to its receive, and returns true if they are already in place. If the
// lead holds them all, the Finish can go at once: the sender has written the whole lead by the time
// that it hears of the match.
bool Receiver::fetch(weft_transfer &receive, Peer &from, const weft_region &region, bool has_lead) {
  const auto lead_size = static_cast<wire::LeadSize>(has_lead ? from.inbound.size : 0);
  if (has_lead) redirect(from.inbound, receive);
  std::uint32_t &parts_left = TransferState::of(receive).parts_left;
  if (fitting_size(receive) <= lead_size) {
    if (from.inbound.to_finish != region.id) from.post(wire::Finish{region.id});
  } else {
    std::unique_ptr<Fetch> fetch = make_fetch(from, region);
    fetch->local = receive.buffer;
    fetch->size = fitting_size(receive);
    fetch->receive = &receive;
    if (!start_fetch(std::move(fetch), lead_size)) ++parts_left;
  }
  return parts_left == 0;
}

std::unique_ptr<Fetch> Receiver::make_fetch(Peer &from, const weft_region &region) {
  auto fetch = std::make_unique<Fetch>();
  fetch->remote = region;
  fetch->done = on_fetched;
  fetch->receiver = this;
  fetch->peer = &from;
  return fetch;
}

// Returns true if it has ended already.
bool Receiver::start_fetch(std::unique_ptr<Fetch> fetch, wire::LeadSize lead_size) {
  if (!weft_bulk_read_rest(&fetch->peer->endpoint(), fetch.get(), lead_size)) {
    fetches_.admit(*fetch.release());
    return false;
  }
  acknowledge(*fetch);
  return true;
}

void Receiver::acknowledge(const Fetch &fetch) {
  if (fetch.by_fragments) return;
  direct_reads += 1;
  fetch.peer->post(wire::Finish{fetch.remote.id});
}

void Receiver::on_fetched(weft_bulk *bulk) {
  const std::unique_ptr<Fetch> fetch(static_cast<Fetch *>(bulk));
  acknowledge(*fetch);
  if (weft_transfer *receive = fetch->receive) {
    if (fetch->storage) fill(*receive, fetch->storage.get());
    fetch->receiver->end_part(*receive);
  } else if (UnexpectedMessage *message = fetch->message) {
    message->state = State::prefetched;
    message->prefetched_bytes = fetch->storage.release();
  }
}

[[gnu::noinline]] std::uint64_t Receiver::prefetch(Stream &stream, std::uint64_t amount,
                                                   std::size_t depth) {
  if (stream.peer.has_failed) return amount;
  for (Tagged *member = stream.unexpected.front(); member != nullptr && amount != 0 && depth-- != 0;
       member = member->next) {
    auto &message = static_cast<UnexpectedMessage &>(*member);
    if (message.state != State::remote || !message.deferred) continue;
    amount -= std::min(amount, message.size);
    budget_.prefetch(stream.peer, message.size);
    const std::uint64_t send_id = message.region.id;
    if (stream.cancellable) stream.cancellable->erase(send_id);
    if (message.size == 0) {
      message.state = State::prefetched;
      message.prefetched_bytes = nullptr;
      stream.peer.post(wire::Finish{send_id});
      continue;
    }
    std::unique_ptr<Fetch> fetch = make_fetch(stream.peer, message.region);
    fetch->size = message.size;
    fetch->storage = std::make_unique_for_overwrite<std::byte[]>(message.size);
    fetch->local = {fetch->storage.get(), static_cast<std::int64_t>(message.size),
                    weft_byte_layout()};
    fetch->message = &message;
    message.state = State::prefetching;
    message.fetch = fetch.get();
    start_fetch(std::move(fetch)); // A small message has no key, so its bytes come later.
  }
  return amount;
}

} // namespace weft::pml
