// What travels on a connection after its handshake: frames.
#pragma once

#include <weft/btl.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace weft::btl_tcp::wire {

// Thrown for what no peer would send.
struct Malformed {};

// Says that so many more bytes have been received. To fit into every frame it is a floating-point
// number, which is exact up to 4 KiB and falls short by at most a thousandth beyond.
struct Acknowledgement {
  static Acknowledgement of_at_most(std::uint64_t bytes) {
    const auto exponent = std::min<unsigned>((std::bit_width(bytes >> 12U) + 1) / 2, 15);
    const auto mantissa = std::min<std::uint64_t>(bytes >> 2 * exponent, 4095);
    return {static_cast<std::uint16_t>(mantissa << 4U | exponent)};
  }
  std::uint64_t bytes() const { return std::uint64_t{bits} >> 4U << 2 * (bits & 15U); }

  std::uint16_t bits;
};

// Precedes `size` bytes.
struct Frame {
  enum class Kind : std::uint8_t {
    message, // For `handler`.
    read,    // A Read.
    body,    // The next part of the answer to the oldest Read.
    filler,  // Padding, or only an acknowledgement.
  };

  std::uint32_t size;
  Kind kind;
  weft_handler_id handler;
  Acknowledgement acknowledgement;
};

// A pipeline is one fragment, whose frame may be longer than a message's. What the socket does not
// take of it must be copied, which bounds it.
constexpr std::size_t shortest_fragment = 24U << 10U, longest_fragment = 1U << 20U;

// A filler pads what precedes a long payload to a multiple of this. staging_buffer.hpp says why.
constexpr std::size_t payload_alignment = 64;

struct Read {
  weft_key key;
  std::uint64_t address, size;
};

} // namespace weft::btl_tcp::wire
