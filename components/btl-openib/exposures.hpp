// The memory that one peer may reach, and the writes that it orders from there; see order.hpp.
//
// A receipt leaves only when its write has completed, so no write outlives the peer's read.
#pragma once

#include "order.hpp"
#include "send_queue.hpp"

#include <span>
#include <unordered_map>

namespace weft::btl_openib {

class Exposures {
public:
  Exposures(SendQueue &sends, Failure &failure, std::size_t segment_size)
      : sends_(sends), failure_(failure), segment_size_(segment_size) {}

  // As in weft_btl.
  weft_result expose(std::span<std::byte> memory, unsigned access, weft_key &key);
  weft_result expose_attended(std::span<std::byte> memory, weft_key &key);
  void conceal(weft_key key) { exposed_.erase(Key::of(key).remote_key); }

  void on(const Order &order) { fills_.push_back({order}); }
  bool has_orders() const { return !fills_.empty(); }
  // Returns whether anything happened.
  bool fill_orders();

private:
  struct Exposure {
    Registration registration;
    std::span<std::byte> attended; // Empty unless orders are taken.
  };
  struct Fill {
    Order order;
    Registration registration; // Null if the head's serves.
    std::size_t in_flight = 0;
    bool declined = false;
  };

  bool start(Fill &fill);

  SendQueue &sends_;
  Failure &failure_;
  std::size_t segment_size_;
  std::unordered_map<std::uint32_t, Exposure> exposed_; // By remote key.
  std::deque<Fill> fills_;
  std::size_t started_fills_ = 0; // They come first.
  bool is_starved_ = false; // The next fill must wait until one of them has released its memory.
};

} // namespace weft::btl_openib
