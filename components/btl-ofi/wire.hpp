// What travels through the provider's untagged queue: a Header, and what its kind says.
//
// Anyone can send to an endpoint. So each side draws a random key for the link, and sends it in a
// Hello with a proof of who it is. All else that is sent to that side begins with the key.
#pragma once

#include <weft/btl.h>
#include <weft/peers.h>

#include <array>

namespace weft::btl_ofi::wire {

// Counts of messages wrap around, and never differ by more than the window.
using Count = std::uint16_t;

struct Header {
  enum class Kind : std::uint8_t {
    message, // For `handler`. Only these are counted, and take room in the window.
    hello,
    counts,          // Only the header's.
    asks_for_counts, // The peer answers with `counts`.
    interrupt,
    read, // A Read.
  };

  std::uint64_t key;
  Count number; // A provider may complete messages in another order than it matched them.
  Count arrived, delivered; // Of the messages in the other direction.
  Kind kind;
  weft_handler_id handler;
};

struct Hello {
  struct {
    std::uint64_t sender; // A weft_peer_id().
    std::uint64_t key;
  } statement;
  std::array<std::uint8_t, WEFT_PROOF_SIZE> proof;
};

// Asks for exposed bytes, as one message with this tag.
struct Read {
  weft_key key;
  std::uint64_t address, size, tag;
};

} // namespace weft::btl_ofi::wire
