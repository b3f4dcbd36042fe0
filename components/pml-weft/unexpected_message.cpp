#include "unexpected_message.hpp"

#include "bytes.hpp"

#include <array>
#include <utility>

namespace weft::pml {
namespace {

constexpr std::size_t allocator_overhead = 24;
static_assert(sizeof(UnexpectedMessage) + allocator_overhead <= descriptor_cost);

// A rank that probes makes and frees one short message after another, so the last block of each
// small size is kept. The sizes are malloc's own steps, so a message takes no more memory for it.
// For longer messages malloc would take a lock, so one large block serves whichever finds it free.
class SpareBlocks {
public:
  void *take(std::size_t size) {
    if (!is_kept(size)) return takes_large(size) ? large_.data() : operator new(size);
    void *block = std::exchange(blocks_[step_of(size)], nullptr);
    return block != nullptr ? block : operator new(step_of(size) * step_bytes + overhang_bytes);
  }
  void give_back(void *block, std::size_t size) {
    if (block == large_.data()) return void(large_is_taken_ = false);
    if (is_kept(size)) std::swap(block, blocks_[step_of(size)]);
    if (block != nullptr) operator delete(block);
  }

private:
  static constexpr std::size_t step_bytes = 16, overhang_bytes = 8, largest = 512;
  static bool is_kept(std::size_t size) { return !WEFT_ADDRESS_SANITIZER && size < largest; }
  static std::size_t step_of(std::size_t size) {
    return (size - overhang_bytes + step_bytes - 1) / step_bytes;
  }
  bool takes_large(std::size_t size) {
    return !WEFT_ADDRESS_SANITIZER && size <= large_.size() &&
           !std::exchange(large_is_taken_, true);
  }

  std::array<void *, largest / step_bytes + 1> blocks_{};
  bool large_is_taken_ = false;
  alignas(UnexpectedMessage) std::array<std::byte, descriptor_cost + (64U << 10U)> large_{};
} spare_blocks;

UnexpectedMessage::Owned allocate(weft_peer peer, const wire::Envelope &envelope,
                                  std::size_t extra_size) {
  UnexpectedMessage::Owned message(new (spare_blocks.take(sizeof(UnexpectedMessage) + extra_size))
                                       UnexpectedMessage);
  message->tag = envelope.tag;
  message->source = envelope.source;
  message->peer = peer;
  message->deferred = message->synchronous = message->has_lead = message->in_overdraft = false;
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
  spare_blocks.give_back(message,
                         sizeof *message + (message->has_room_attached() ? message->size : 0));
}

// A probe may have claimed the message of a guest that has since ended.
Inbound::~Inbound() {
  if (message != nullptr) message->state = UnexpectedMessage::State::attached;
}

} // namespace weft::pml
