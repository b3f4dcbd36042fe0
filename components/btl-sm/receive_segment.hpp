// The shared memory in which one process receives: a doorbell, and then a ring for each process of
// the host. Only the pages of rings in use are ever touched, and a sender needs only to map the
// segment.
#pragma once

#include "read_descriptor.hpp"
#include "ring.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace weft::btl_sm {

// What a sender and the receiver share, besides the slots and the body area of their ring.
struct RingControl {
  // Set while the receiver polls the ring. Otherwise the sender rings the doorbell after each
  // message.
  alignas(line_pair_size) std::atomic<bool> watched;
  alignas(line_pair_size) std::atomic<Position> returned;
  alignas(line_pair_size) std::array<ReadDescriptor, descriptors_per_ring> descriptors;
  // The sender's rank, written before it first rings the doorbell.
  std::atomic<std::int32_t> sender;
};

// Rings shrink as a host's ranks grow, so that the host's memory does not grow with their square.
inline RingShape shape_for(int local_count, std::size_t eager_message_size) {
  constexpr std::size_t segment_budget = 4U << 20U, roomy = 256U << 10U;
  const std::size_t share = std::bit_floor(segment_budget / local_count);
  const std::size_t body = std::clamp<std::size_t>(share, 32U << 10U, 2U << 20U);
  const std::size_t needed = body >= roomy ? std::bit_ceil(3 * eager_message_size) : 0;
  return {static_cast<std::uint32_t>(std::min(body, roomy) / 4 / line_size),
          static_cast<std::uint32_t>(std::max(body, needed))};
}

class ReceiveSegment {
public:
  using DoorbellWord = std::atomic<std::uint64_t>;

  ReceiveSegment(void *base, int ring_count, RingShape shape)
      : base_(static_cast<std::byte *>(base)), ring_count_(ring_count), shape_(shape) {}

  static std::size_t size(int ring_count, RingShape shape) {
    return ReceiveSegment(nullptr, ring_count, shape).ring_offset(ring_count);
  }

  // One bit for each ring.
  std::span<DoorbellWord> doorbell() const {
    return {reinterpret_cast<DoorbellWord *>(base_), (ring_count_ + 63) / 64};
  }
  void ring_doorbell(int index) const {
    doorbell()[index / 64].fetch_or(std::uint64_t{1} << (index % 64U), std::memory_order_seq_cst);
  }

  RingControl &control(int index) const {
    return *reinterpret_cast<RingControl *>(base_ + ring_offset(index));
  }

  RingMemory ring(int index) const {
    return {shape_, reinterpret_cast<Slot *>(&control(index) + 1), &control(index).returned};
  }

private:
  std::size_t ring_offset(std::size_t index) const {
    const std::size_t doorbell_size =
        (doorbell().size_bytes() + line_pair_size - 1) & -line_pair_size;
    return doorbell_size + index * (sizeof(RingControl) + shape_.size());
  }

  std::byte *base_;
  std::size_t ring_count_;
  RingShape shape_;
};

} // namespace weft::btl_sm
