// An inbox is one process's segment: a doorbell, then a lane for each process of the host.
// Only the pages of lanes in use are ever touched, and a sender needs nothing but the mapping.
#pragma once

#include "order.hpp"
#include "ring.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace weft::btl_sm {

// What one sender and the inbox's owner share, besides their ring's slots and bulk.
struct Lane {
  // Set while the owner polls the ring. Otherwise the sender follows each message with the bell.
  alignas(apart) std::atomic<bool> watched;
  alignas(apart) std::atomic<Position> returned;
  alignas(apart) std::array<Order, orders_per_lane> orders;
  std::atomic<std::int32_t> sender; // Its rank, written before its first ring of the bell.
};

// Rings shrink as a host's ranks grow, so that the host's memory does not grow with their square.
inline RingShape shape_for(int local_count, std::size_t eager_message_size) {
  constexpr std::size_t inbox_budget = 4U << 20U, roomy = 256U << 10U;
  const std::size_t share = std::bit_floor(inbox_budget / local_count);
  const std::size_t bulk = std::clamp<std::size_t>(share, 32U << 10U, 2U << 20U);
  const std::size_t needed = bulk >= roomy ? std::bit_ceil(3 * eager_message_size) : 0;
  return {static_cast<std::uint32_t>(std::min(bulk, roomy) / 4 / line_size),
          static_cast<std::uint32_t>(std::max(bulk, needed))};
}

inline std::size_t chunk_size_for(RingShape shape, bool clustered_cache) {
  return std::min<std::size_t>((clustered_cache ? 16U : 8U) << 10U, shape.bulk_size / 8);
}

class Inbox {
public:
  using BellWord = std::atomic<std::uint64_t>;

  Inbox(void *base, int lane_count, RingShape shape)
      : base_(static_cast<std::byte *>(base)), lane_count_(lane_count), shape_(shape) {}

  static std::size_t size(int lane_count, RingShape shape) {
    return Inbox(nullptr, lane_count, shape).lane_offset(lane_count);
  }

  // One bit for each lane.
  std::span<BellWord> doorbell() const {
    return {reinterpret_cast<BellWord *>(base_), (lane_count_ + 63) / 64};
  }
  void ring_bell(int lane) const {
    doorbell()[lane / 64].fetch_or(std::uint64_t{1} << (lane % 64U), std::memory_order_seq_cst);
  }

  Lane &lane(int index) const { return *reinterpret_cast<Lane *>(base_ + lane_offset(index)); }

  RingMemory ring(int index) const {
    return {shape_, reinterpret_cast<Slot *>(&lane(index) + 1), &lane(index).returned};
  }

private:
  std::size_t lane_offset(std::size_t index) const {
    const std::size_t doorbell_size = (doorbell().size_bytes() + apart - 1) & -apart;
    return doorbell_size + index * (sizeof(Lane) + shape_.size());
  }

  std::byte *base_;
  std::size_t lane_count_;
  RingShape shape_;
};

} // namespace weft::btl_sm
