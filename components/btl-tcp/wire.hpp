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
    Greeting greeting{current_version, word, weft_self(), peer, {}};
    std::memcpy(greeting.secret.data(), weft_secret(), WEFT_SECRET_SIZE);
    return greeting;
  }

  // Whether another process of this job meant it for this one. The time that it takes says nothing
  // of the secret.
  bool is_genuine() const {
    unsigned difference = 0;
    for (std::size_t index = 0; index < secret.size(); ++index)
      difference |= static_cast<unsigned>(secret[index] ^ weft_secret()[index]);
    return difference == 0 && version == current_version && to == weft_self() && from != to &&
           from >= 0 && from < weft_peer_count();
  }

  std::uint32_t version;
  Word word;
  weft_peer from, to;
  std::array<std::uint8_t, WEFT_SECRET_SIZE> secret;
};

// Precedes `size` bytes.
struct Frame {
  enum class Kind : std::uint8_t {
    message, // For `handler`.
    read,    // A Read.
    body,    // The next part of the answer to the oldest Read.
  };

  std::uint32_t size;
  Kind kind;
  weft_handler_id handler;
  std::uint16_t unused;
};

struct Read {
  weft_key key;
  std::uint64_t address, size;
};

} // namespace weft::btl_tcp::wire
