// The pml's part of a transfer, which lives in its `pml_state`.
#pragma once

#include "host.hpp"
#include "tag_queue.hpp"

#include <weft/pml.h>

#include <new>

namespace weft::pml {

struct Stream;

// What the starter of a send does until it is over.
enum class Caller : std::uint8_t { may_leave, waits };

struct Pending : Tagged {
  enum class Phase : std::uint8_t {
    posted,   // A receive that nothing has matched.
    fetching, // A receive whose bytes are on their way.
    queued,   // A send that has not left.
    offered,  // A send whose receiver has yet to match it, or to read it.
  } phase;
  bool deferred;  // Of an offered send: as in wire::Offer.
  Caller caller;  // Of a send.
  Stream *stream; // Null for a receive from any source.
  union {
    std::uint64_t stamp;    // posted: lower is earlier.
    std::uint64_t offer_id; // offered
  };

  static Pending &begin(weft_transfer &transfer, Phase phase, Stream *stream) {
    auto *pending = new (transfer.pml_state) Pending;
    pending->tag = transfer.tag;
    pending->phase = phase;
    pending->stream = stream;
    transfer.result = WEFT_PENDING;
    return *pending;
  }
  static Pending &of(weft_transfer &transfer) {
    return *std::launder(reinterpret_cast<Pending *>(transfer.pml_state));
  }
  static const Pending &of(const weft_transfer &transfer) {
    return *std::launder(reinterpret_cast<const Pending *>(transfer.pml_state));
  }

  weft_transfer &transfer() {
    return *reinterpret_cast<weft_transfer *>(reinterpret_cast<char *>(this) -
                                              offsetof(weft_transfer, pml_state));
  }
};
static_assert(sizeof(Pending) <= sizeof(weft_transfer::pml_state));

// Ends a transfer that was left pending.
inline void complete(Host &host, weft_transfer &transfer, weft_result result) {
  transfer.result = result;
  if (transfer.completion.run != nullptr) host.defer(transfer.completion);
}

} // namespace weft::pml
