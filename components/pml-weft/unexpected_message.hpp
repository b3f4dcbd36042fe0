// A message that arrived before its receive was posted.
#pragma once

#include "credit.hpp"
#include "inbound.hpp"
#include "intrusive_queue.hpp"
#include "tag_queue.hpp"

#include <weft/pml.h>

#include <memory>

namespace weft::pml {

struct Fetch;

struct UnexpectedMessage : Tagged {
  // Where the payload is.
  enum class State : std::uint8_t {
    attached,    // It follows this struct.
    arriving,    // Likewise, but `inbound` has yet to bring some of it.
    remote,      // With the sender.
    prefetching, // On its way here, by `fetch`.
    prefetched,  // In `prefetched_bytes`.
    lost,        // Its sender has died while it was being prefetched.
  } state;
  bool deferred : 1;     // As in wire::RequestToSend.
  bool synchronous : 1;  // It is attached, and its sender waits to hear of the match.
  bool has_lead : 1;     // Of a remote one: it came with one, which may since have been dropped.
  bool in_overdraft : 1; // See PeerReceiveWindow.
  std::int32_t source;
  weft_peer peer;
  std::uint64_t size;

  union {
    weft_region region; // Of a synchronous message, only the id.
    Inbound *inbound;
    Fetch *fetch;
    std::byte *prefetched_bytes;
  };

  struct Deleter {
    void operator()(UnexpectedMessage *message) const;
  };
  using Owned = std::unique_ptr<UnexpectedMessage, Deleter>;

  static Owned attach(weft_peer peer, const wire::Envelope &envelope, const void *payload,
                      std::size_t size);
  static Owned await(weft_peer peer, const wire::PipelinedEnvelope &header, Inbound &inbound);
  static Owned describe(weft_peer peer, const wire::RequestToSend &rts);

  bool has_room_attached() const { return state == State::attached || state == State::arriving; }
  std::byte *payload() {
    return has_room_attached() ? reinterpret_cast<std::byte *>(this + 1) : prefetched_bytes;
  }

  // Whether its send is still pending, and so can be cancelled.
  bool awaits_answer() const { return state == State::remote || synchronous; }

  // The credit that the sender has spent on the message, and the memory that it takes here.
  std::uint64_t cost() const { return descriptor_cost + (has_room_attached() ? size : 0); }
  std::uint64_t footprint() const { return descriptor_cost + (state == State::remote ? 0 : size); }
};

// The bytes of one rendezvous, on their way to a receive, or to an unexpected message that
// prefetches them.
struct Fetch : weft_bulk, QueueLink<Fetch> {
  class Receiver *receiver;
  class Peer *peer;
  weft_transfer *receive;               // Null until one has matched.
  UnexpectedMessage *message;           // Null once one has, or the message is gone.
  std::unique_ptr<std::byte[]> storage; // Null if the bytes go straight to the receive.
};

} // namespace weft::pml
