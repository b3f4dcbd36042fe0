// The shared memory in which one process receives: a doorbell, a ring for each process of the host,
// and a pool of cells. Only the pages in use are ever touched, and a sender needs only to map the
// segment.
#pragma once

#include "cells.hpp"
#include "prefetch_selector.hpp"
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
  // The receiver's choice for its conversation with the sender, if it is the one to choose.
  std::atomic<Prefetching> prefetching;
  // The receiver could not take a message part by part, and so would have been quicker with
  // fragments. The sender clears this.
  std::atomic<bool> wants_fragments;
  alignas(line_pair_size) std::atomic<Position> returned;
  alignas(line_pair_size) std::array<ReadDescriptor, descriptors_per_ring> descriptors;
  // The sender's rank, written before it first rings the doorbell.
  std::atomic<std::int32_t> sender;
};

// Rings shrink as a host's ranks grow, so that the host's memory does not grow with their square.
inline RingShape shape_for(int local_count, std::size_t eager_message_size) {
  constexpr std::size_t segment_budget = 4U << 20U, roomy = 256U << 10U;
  const std::size_t share = std::bit_floor(segment_budget / local_count);
  const std::size_t body = std::clamp<std::size_t>(share, 32U << 10U, 1U << 20U);
  const std::size_t needed = body >= roomy ? std::bit_ceil(3 * eager_message_size) : 0;
  return {static_cast<std::uint32_t>(std::min(body, roomy) / 4 / line_size),
          static_cast<std::uint32_t>(std::max(body, needed))};
}

class ReceiveSegment {
public:
  using DoorbellWord = std::atomic<std::uint64_t>;

  ReceiveSegment(void *base, int ring_count, RingShape shape, std::uint32_t cell_count)
      : base_(static_cast<std::byte *>(base)), ring_count_(ring_count), shape_(shape),
        cell_count_(cell_count) {}

  static std::size_t size(int ring_count, RingShape shape, std::uint32_t cell_count) {
    return ReceiveSegment(nullptr, ring_count, shape, cell_count).cells_offset() +
           cell_count * cell_size;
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

  CellPool cells() const {
    return {base_ + cells_offset(),
            reinterpret_cast<std::atomic<std::uint32_t> *>(base_ + ring_offset(ring_count_)),
            cell_count_};
  }
  // How many of the cells one sender may take. A few neighbours can use them all.
  std::uint32_t cell_share() const {
    constexpr std::size_t most_sharers = 8;
    const std::size_t sharers = std::clamp<std::size_t>(ring_count_ - 1, 1, most_sharers);
    return static_cast<std::uint32_t>((cell_count_ + sharers - 1) / sharers);
  }

private:
  std::size_t ring_offset(std::size_t index) const {
    const std::size_t doorbell_size =
        (doorbell().size_bytes() + line_pair_size - 1) & -line_pair_size;
    return doorbell_size + index * (sizeof(RingControl) + shape_.size());
  }

  // The cells start on a page, after the rings and the counter of cells taken.
  std::size_t cells_offset() const { return (ring_offset(ring_count_) + cell_size) & -cell_size; }

  std::byte *base_;
  std::size_t ring_count_;
  RingShape shape_;
  std::uint32_t cell_count_;
};

} // namespace weft::btl_sm
