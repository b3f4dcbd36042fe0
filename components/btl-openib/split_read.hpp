// How the two ends share a read of a buffer from expose_attended, whose owner polls until the read
// is over.
//
//   owner:  registers only the head, which is one segment at most       Key ->
//   reader: registers a segment, and requests its bytes                 <- WriteRequest
//   owner:  registers that segment, unless it is in the head; writes    WriteAck ->
//
// So both sides register later segments while earlier ones are in flight. The reader reads the
// front half of the first segment itself, which fills the wait for the first write. It also lets a
// software device, which works on the processor that posts the request, use two processors.
#pragma once

#include <weft/btl.h>

#include <bit>
#include <cstdint>

namespace weft::btl_openib {

// What a weft_key holds.
struct Key {
  std::uint32_t remote_key;
  std::uint32_t head_size; // Zero unless the owner takes write requests.

  static Key of(weft_key key) { return std::bit_cast<Key>(key); }
  weft_key packed() const { return std::bit_cast<weft_key>(*this); }
};

struct WriteRequest {
  static constexpr weft_handler_id handler = 16;
  std::uint64_t source, destination, size;
  std::uint32_t source_key, destination_key;
};

// Answers the oldest write request that has had no answer.
struct WriteAck {
  static constexpr weft_handler_id handler = 17;
  std::uint32_t written; // Zero if the bytes could not be registered.
};

} // namespace weft::btl_openib
