// What travels on a connection: a Handshake each way, and then frames.
#pragma once

#include <weft/btl.h>
#include <weft/peers.h>

#include <array>
#include <cstring>

namespace weft::btl_tcp::wire {

struct Handshake {
  enum class Step : std::uint32_t {
    hello,     // From the side that connects.
    welcome,   // The answer: both sides use this connection.
    crossed,   // The answer: another connection between the two is used.
    interrupt, // In place of a hello: the connection is only a weft_btl::interrupt.
  };
  static constexpr std::uint32_t current_version = 0x57465402; // Reads differently when swapped.

  static Handshake to_peer(weft_peer peer, Step step) {
    Handshake handshake{current_version, step, weft_self(), weft_peer_rank(peer), {}};
    std::memcpy(handshake.secret.data(), weft_secret_with(peer), WEFT_SECRET_SIZE);
    return handshake;
  }

  // The peer that sent the handshake. WEFT_STRANGER unless its version, secret and addressee are
  // right.
  weft_peer sender() const {
    const weft_peer peer = weft_peer_identify(secret.data(), from);
    return version == current_version && to == weft_self() && peer != to ? peer : WEFT_STRANGER;
  }

  std::uint32_t version;
  Step step;
  std::int32_t from, to; // Ranks, each in its own job.
  std::array<std::uint8_t, WEFT_SECRET_SIZE> secret;
};

// Precedes `size` bytes.
struct Frame {
  enum class Kind : std::uint8_t {
    message, // For `handler`.
    read,    // A Read.
    body,    // The next part of the answer to the oldest Read.
    filler,  // Padding, to be skipped.
  };

  std::uint32_t size;
  Kind kind;
  weft_handler_id handler;
  std::uint16_t unused;
};

// A pipeline is one fragment, whose frame may be longer than a message's. What the socket does not
// take of it must be copied, which bounds it.
constexpr std::size_t shortest_fragment = 24U << 10U, longest_fragment = 512U << 10U;

// A filler pads what precedes a long payload to a multiple of this. staging_buffer.hpp says why.
constexpr std::size_t payload_alignment = 64;

struct Read {
  weft_key key;
  std::uint64_t address, size;
};

} // namespace weft::btl_tcp::wire
