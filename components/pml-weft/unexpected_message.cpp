#include "unexpected_message.hpp"

#include "bytes.hpp"

namespace weft::pml {
namespace {

constexpr std::size_t allocator_overhead = 24;
static_assert(sizeof(UnexpectedMessage) + allocator_overhead <= descriptor_cost);

UnexpectedMessage::Owned allocate(weft_peer peer, const wire::Envelope &envelope,
                                  std::size_t extra_size) {
  UnexpectedMessage::Owned message(new (operator new(sizeof(UnexpectedMessage) + extra_size))
                                       UnexpectedMessage);
  message->tag = envelope.tag;
  message->source = envelope.source;
  message->peer = peer;
  message->synchronous = false;
  return message;
}

} // namespace

UnexpectedMessage::Owned UnexpectedMessage::attach(weft_peer peer, const wire::Envelope &envelope,
                                                   const void *payload, std::size_t size) {
  Owned message = allocate(peer, envelope, size);
  message->state = State::attached;
  message->size = size;
  copy_bytes(message.get() + 1, payload, size);
  return message;
}

UnexpectedMessage::Owned
UnexpectedMessage::await(weft_peer peer, const wire::PipelinedEnvelope &header, Inbound &inbound) {
  Owned message = allocate(peer, header.envelope, header.size);
  message->state = State::arriving;
  message->size = header.size;
  message->inbound = &inbound;
  inbound.message = message.get();
  return message;
}

UnexpectedMessage::Owned UnexpectedMessage::describe(weft_peer peer,
                                                     const wire::RequestToSend &rts) {
  Owned message = allocate(peer, rts.envelope, 0);
  message->state = State::remote;
  message->deferred = rts.deferred != 0;
  message->size = rts.size;
  message->region = rts.region;
  return message;
}

void UnexpectedMessage::Deleter::operator()(UnexpectedMessage *message) const {
  if (message->state == State::arriving) message->inbound->message = nullptr;
  if (message->state == State::prefetching) message->fetch->message = nullptr;
  if (message->state == State::prefetched) delete[] message->prefetched_bytes;
  operator delete(message);
}

// A probe may have claimed the message of a guest that has since ended.
Inbound::~Inbound() {
  if (message != nullptr) message->state = UnexpectedMessage::State::attached;
}

} // namespace weft::pml
