// A message that arrived before its receive was posted.
#pragma once

#include "credit.hpp"
#include "roster.hpp"
#include "tag_queue.hpp"

#include <weft/pml.h>

#include <memory>

namespace weft::pml {

struct Fetch;

struct Message : Tagged {
  // Where the payload is.
  enum class State : std::uint8_t {
    attached,  // It follows this struct.
    offered,   // With the sender.
    absorbing, // On its way here by `fetch`, on loan.
    absorbed,  // In `absorbed_bytes`.
  } state;
  bool deferred;    // As in wire::Offer.
  bool synchronous; // It is attached, and its sender waits to hear of the match.
  bool on_loan;     // It is held beyond its stream's window; see PeerAccount.
  std::int32_t source;
  weft_peer peer;
  std::uint64_t size;

  union {
    weft_region offer; // Of a synchronous message, only the id.
    Fetch *fetch;
    std::byte *absorbed_bytes;
  };

  struct Deleter {
    void operator()(Message *message) const;
  };
  using Owned = std::unique_ptr<Message, Deleter>;

  static Owned attach(weft_peer peer, const wire::Envelope &envelope, const void *payload,
                      std::size_t size);
  static Owned describe(weft_peer peer, const wire::Offer &offer);

  const void *payload() const {
    return state == State::attached ? static_cast<const void *>(this + 1) : absorbed_bytes;
  }

  // Whether its send is still pending, and so can be cancelled.
  bool awaits_answer() const { return state == State::offered || synchronous; }

  // What the sender spent on it, and what it takes here.
  std::uint64_t cost() const { return descriptor_cost + (state == State::attached ? size : 0); }
  std::uint64_t footprint() const { return descriptor_cost + (state == State::offered ? 0 : size); }
};

// The bytes of one offer, on their way to a receive, or to a Message that absorbs them.
struct Fetch : weft_bulk, Place<Fetch> {
  class Receiver *receiver;
  class Channel *channel;
  weft_transfer *receive;               // Null until one has matched.
  Message *message;                     // Null once one has, or the message is gone.
  std::unique_ptr<std::byte[]> storage; // Null if the bytes go straight to the receive.
};

} // namespace weft::pml
