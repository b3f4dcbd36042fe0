// The pml's part of a transfer, which lives in its `pml_state`.
#pragma once

#include "environment.hpp"
#include "tag_queue.hpp"

#include <weft/pml.h>

#include <new>

namespace weft::pml {

struct Stream;

// What the caller does until its send is over.
enum class Caller : std::uint8_t { may_leave, waits };

struct TransferState : Tagged {
  enum class Phase : std::uint8_t {
    posted,     // A receive that nothing has matched.
    fetching,   // A receive whose bytes are on their way.
    queued,     // A send that has not left.
    unanswered, // A send whose receiver has yet to match it, or to read it.
  } phase;
  bool deferred;   // Of an unanswered send: as in wire::RequestToSend.
  bool cancelling; // Of an unanswered send: its receiver has been asked to drop it.
  Caller caller;   // Of a send.
  union {
    std::uint32_t lead_size;  // unanswered
    std::uint32_t parts_left; // fetching: its pipeline and its bulk read end in either order.
  };
  Stream *stream; // Null for a receive from any source.
  union {
    std::uint64_t stamp;   // posted: lower is earlier.
    std::uint64_t send_id; // unanswered
  };

  static TransferState &begin(weft_transfer &transfer, Phase phase, Stream *stream) {
    auto *pending = new (transfer.pml_state) TransferState;
    pending->tag = transfer.tag;
    pending->phase = phase;
    pending->stream = stream;
    transfer.result = WEFT_PENDING;
    return *pending;
  }
  static TransferState &of(weft_transfer &transfer) {
    return *std::launder(reinterpret_cast<TransferState *>(transfer.pml_state));
  }
  static const TransferState &of(const weft_transfer &transfer) {
    return *std::launder(reinterpret_cast<const TransferState *>(transfer.pml_state));
  }

  weft_transfer &transfer() {
    return *reinterpret_cast<weft_transfer *>(reinterpret_cast<char *>(this) -
                                              offsetof(weft_transfer, pml_state));
  }
};
static_assert(sizeof(TransferState) <= sizeof(weft_transfer::pml_state));

// Ends a transfer that was left pending.
inline void complete(Environment &environment, weft_transfer &transfer, weft_result result) {
  transfer.result = result;
  if (transfer.completion.run != nullptr) [[unlikely]]
    environment.defer(transfer.completion);
}

} // namespace weft::pml
