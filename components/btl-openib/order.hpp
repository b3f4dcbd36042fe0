// How the two ends share a read whose source is attended: its owner polls until the read is over.
//
//   source: registers only the head, which is one segment at most       Key ->
//   reader: registers a segment, and orders its bytes                   <- Order
//   source: registers that segment, unless it is in the head; writes    Receipt ->
//
// So both register later segments while earlier ones are on their way. The reader reads the front
// half of the first segment itself: that fills the wait for the first write, and a device in
// software, whose work is done by the processor that posts it, then runs on two.
#pragma once

#include <weft/btl.h>

#include <bit>
#include <cstdint>

namespace weft::btl_openib {

// What a weft_key holds.
struct Key {
  std::uint32_t remote_key;
  std::uint32_t head_size; // Zero unless the source takes orders.

  static Key of(weft_key key) { return std::bit_cast<Key>(key); }
  weft_key packed() const { return std::bit_cast<weft_key>(*this); }
};

struct Order {
  static constexpr weft_handler_id handler = 16;
  std::uint64_t source, destination, size;
  std::uint32_t source_key, destination_key;
};

// Answers the oldest order that has had no answer.
struct Receipt {
  static constexpr weft_handler_id handler = 17;
  std::uint32_t written; // Zero if the bytes could not be registered.
};

} // namespace weft::btl_openib
