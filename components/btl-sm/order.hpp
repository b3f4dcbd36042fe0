// A reader's order for bytes of another process, which either of the two can fill.
//
// The source, if it is polling, claims chunks from the front and sends them through the ring, so
// that both cores copy at once. If it is not, the reader claims chunks from the back and copies
// them alone. The reader reuses an order only when it has every chunk, so whoever holds a claim
// may trust the description.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace weft::btl_sm {

class Order {
public:
  // Consecutive chunks; empty if there were none to claim.
  struct Claim {
    std::uint64_t offset, size;
  };
  enum class End { front, back };

  void post(std::uint64_t source, std::uint64_t size, std::size_t chunk_size) {
    source_ = source;
    size_ = size;
    unclaimed_.store({0, static_cast<std::uint32_t>((size + chunk_size - 1) / chunk_size)},
                     std::memory_order_release);
  }

  bool is_open() const {
    const Range range = unclaimed_.load(std::memory_order_relaxed);
    return range.front != range.back;
  }

  Claim claim(End end, std::uint32_t most_chunks, std::size_t chunk_size) {
    for (Range range = unclaimed_.load(std::memory_order_relaxed); range.front != range.back;) {
      const std::uint32_t count = std::min(most_chunks, range.back - range.front);
      const Range rest = end == End::front ? Range{range.front + count, range.back}
                                           : Range{range.front, range.back - count};
      if (!unclaimed_.compare_exchange_weak(range, rest, std::memory_order_acquire)) continue;
      const std::uint64_t offset = (end == End::front ? range.front : rest.back) * chunk_size;
      return {offset, std::min(count * chunk_size, size_ - offset)};
    }
    return {};
  }

  // Undoes the reader's latest claim.
  void give_back(Claim claim, std::size_t chunk_size) {
    const auto back = static_cast<std::uint32_t>((claim.offset + claim.size - 1) / chunk_size + 1);
    Range range = unclaimed_.load(std::memory_order_relaxed);
    while (
        !unclaimed_.compare_exchange_weak(range, {range.front, back}, std::memory_order_release)) {
    }
  }

  // An address in the source.
  std::uint64_t source() const { return source_; }

private:
  struct alignas(8) Range {
    std::uint32_t front, back;
  };

  std::atomic<Range> unclaimed_;
  std::uint64_t source_, size_;
};

// Enough that the source need not pause between short ones.
constexpr std::size_t orders_per_lane = 8;

// Precedes a chunk in the ring. It fills a line, so that the chunk's lines stay whole.
struct alignas(64) ChunkHeader {
  static constexpr std::uint8_t handler = 16;
  std::uint64_t order, offset;
};

} // namespace weft::btl_sm
