#include "message.hpp"

#include "bytes.hpp"

namespace weft::pml {
namespace {

constexpr std::size_t allocator_overhead = 24;
static_assert(sizeof(Message) + allocator_overhead <= descriptor_cost);

Message::Owned allocate(weft_peer peer, const wire::Envelope &envelope, std::size_t extra_size) {
  Message::Owned message(new (operator new(sizeof(Message) + extra_size)) Message);
  message->tag = envelope.tag;
  message->source = envelope.source;
  message->peer = peer;
  message->synchronous = false;
  return message;
}

} // namespace

Message::Owned Message::attach(weft_peer peer, const wire::Envelope &envelope, const void *payload,
                               std::size_t size) {
  Owned message = allocate(peer, envelope, size);
  message->state = State::attached;
  message->size = size;
  copy_bytes(message.get() + 1, payload, size);
  return message;
}

Message::Owned Message::describe(weft_peer peer, const wire::Offer &offer) {
  Owned message = allocate(peer, offer.envelope, 0);
  message->state = State::offered;
  message->deferred = offer.deferred != 0;
  message->size = offer.size;
  message->offer = offer.region;
  return message;
}

void Message::Deleter::operator()(Message *message) const {
  if (message->state == State::absorbing) message->fetch->message = nullptr;
  if (message->state == State::absorbed) delete[] message->absorbed_bytes;
  operator delete(message);
}

} // namespace weft::pml
