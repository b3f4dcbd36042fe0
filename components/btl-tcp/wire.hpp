// What travels on a connection: a Greeting each way, and then frames.
#pragma once

#include <weft/btl.h>
#include <weft/peers.h>

#include <array>
#include <cstring>

namespace weft::btl_tcp::wire {

struct Greeting {
  enum class Word : std::uint32_t {
    hello,   // From the dialler.
    welcome, // This is our connection.
    crossed, // Another connection between us is made, or is going to be.
  };
  static constexpr std::uint32_t current_version = 0x57465401; // Reads differently when swapped.

  static Greeting to_peer(weft_peer peer, Word word) {
    Greeting greeting{current_version, word, weft_self(), weft_peer_rank(peer), {}};
    std::memcpy(greeting.secret.data(), weft_secret_with(peer), WEFT_SECRET_SIZE);
    return greeting;
  }

  // WEFT_STRANGER, unless another process that this one knows meant it for this one.
  weft_peer sender() const {
    const weft_peer peer = weft_peer_identify(secret.data(), from);
    return version == current_version && to == weft_self() && peer != to ? peer : WEFT_STRANGER;
  }

  std::uint32_t version;
  Word word;
  std::int32_t from, to; // Ranks, each in its own job.
  std::array<std::uint8_t, WEFT_SECRET_SIZE> secret;
};

// Precedes `size` bytes.
struct Frame {
  enum class Kind : std::uint8_t {
    message, // For `handler`.
    read,    // A Read.
    body,    // The next part of the answer to the oldest Read.
    filler,  // Nothing.
  };

  std::uint32_t size;
  Kind kind;
  weft_handler_id handler;
  std::uint16_t unused;
};

// With a filler, what precedes a long payload is a multiple of this. shelf.hpp says why.
constexpr std::size_t lead = 64;

struct Read {
  weft_key key;
  std::uint64_t address, size;
};

} // namespace weft::btl_tcp::wire
