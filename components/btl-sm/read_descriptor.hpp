// Describes, in shared memory, one read of another process's buffer. Either process may do the
// copying.
//
// If the buffer's owner is polling, it claims chunks from the front and sends them through the
// ring, so that both cores copy at once. Otherwise the reader claims chunks from the back and
// copies them through the kernel. The reader reuses a descriptor only when it has every chunk, so
// whoever holds a claim may trust the addresses.
//
// In a split read, the reader copies the back half while the owner copies the front half, both
// straight between the buffers. And an owner that has mapped the reader's buffer puts all its
// chunks there, and sends only their headers.
#pragma once

#include "remote_memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace weft::btl_sm {

class alignas(64) ReadDescriptor {
public:
  // Consecutive chunks; empty if there were none to claim.
  struct Claim {
    std::uint64_t offset, size;
  };
  enum class End { front, back };

  void post(std::uint64_t source, std::uint64_t size, std::size_t chunk_size,
            RemoteAddress destination = {}, bool is_split = false) {
    source_ = source;
    destination_.store(destination.address, std::memory_order_relaxed);
    destination_key_.store(destination.key, std::memory_order_relaxed);
    size_ = size;
    chunk_size_.store(chunk_size, std::memory_order_relaxed);
    const auto chunks = static_cast<std::uint32_t>((size + chunk_size - 1) / chunk_size);
    half_chunks_.store(is_split ? (chunks + 1) / 2 : 0, std::memory_order_relaxed);
    unclaimed_.store({0, chunks}, std::memory_order_release);
  }

  bool is_open() const {
    const Range range = unclaimed_.load(std::memory_order_acquire);
    return range.front != range.back;
  }

  // Valid once is_open() has been true. All reads of one reader have the same chunk size.
  std::size_t chunk_size() const { return chunk_size_.load(std::memory_order_relaxed); }

  // How many chunks each side copies in a split read, and otherwise zero. The descriptor may be
  // reused at any time, so without a claim this is only a hint.
  std::uint32_t half_chunks() const { return half_chunks_.load(std::memory_order_relaxed); }

  Claim claim(End end, std::uint32_t most_chunks) {
    for (Range range = unclaimed_.load(std::memory_order_relaxed); range.front != range.back;) {
      const std::uint32_t count = std::min(most_chunks, range.back - range.front);
      if (count == 0) break;
      const Range rest = end == End::front ? Range{range.front + count, range.back}
                                           : Range{range.front, range.back - count};
      if (!unclaimed_.compare_exchange_weak(range, rest, std::memory_order_acquire)) continue;
      const std::uint64_t offset = (end == End::front ? range.front : rest.back) * chunk_size();
      return {offset, std::min(count * chunk_size(), size_ - offset)};
    }
    return {};
  }

  // Undoes the latest claim from that end.
  void give_back(End end, Claim claim) {
    const auto front = static_cast<std::uint32_t>(claim.offset / chunk_size());
    const auto back =
        static_cast<std::uint32_t>((claim.offset + claim.size - 1) / chunk_size() + 1);
    Range range = unclaimed_.load(std::memory_order_relaxed);
    while (!unclaimed_.compare_exchange_weak(
        range, end == End::front ? Range{front, range.back} : Range{range.front, back},
        std::memory_order_release)) {
    }
  }

  // An address in the buffer's owner.
  std::uint64_t source() const { return source_; }
  // In the reader; zero if it wants no direct writes. Without a claim this is only a hint.
  RemoteAddress destination() const {
    return {destination_.load(std::memory_order_relaxed),
            destination_key_.load(std::memory_order_relaxed)};
  }

private:
  struct alignas(8) Range {
    std::uint32_t front, back;
  };

  std::atomic<Range> unclaimed_;
  std::uint64_t source_, size_;
  std::atomic<std::uint64_t> destination_, destination_key_;
  std::atomic<std::uint32_t> half_chunks_, chunk_size_;
};

// Enough that the owner need not pause between short reads.
constexpr std::size_t descriptors_per_ring = 8;

// Precedes a chunk in the ring.
struct ChunkHeader {
  static constexpr std::size_t overhead = 128; // At least the header and its indent.
  static constexpr std::uint8_t handler = 16;
  std::uint64_t descriptor, offset;
  std::uint64_t written = 0; // If no chunk follows: how many bytes the owner has put in place.
};

} // namespace weft::btl_sm
