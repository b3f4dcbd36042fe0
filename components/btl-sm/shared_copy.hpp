// A copy from one process's memory to another's, which both can work on at once.
//
// The reader posts it and takes chunks from the front. The source, if it happens to be polling,
// takes chunks from the back. The reader needs no help, and posts the next copy only when every
// chunk of this one is finished; so whoever holds a chunk may trust the description.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

namespace weft::btl_sm {

class SharedCopy {
public:
  struct Piece {
    std::uint64_t source, destination, size; // Addresses in the two processes.
  };
  enum class End { front, back };

  void post(Piece whole, std::uint64_t chunk_size) {
    const auto chunks = static_cast<std::uint32_t>((whole.size + chunk_size - 1) / chunk_size);
    whole_ = whole;
    chunk_size_ = chunk_size;
    failed_.store(false, std::memory_order_relaxed);
    unfinished_.store(chunks, std::memory_order_relaxed);
    unclaimed_.store({0, chunks}, std::memory_order_release);
  }

  std::optional<Piece> claim(End end) {
    Range range = unclaimed_.load(std::memory_order_relaxed);
    while (range.front != range.back) {
      const Range rest = end == End::front ? Range{range.front + 1, range.back}
                                           : Range{range.front, range.back - 1};
      if (!unclaimed_.compare_exchange_weak(range, rest, std::memory_order_acquire)) continue;
      const std::uint64_t offset = (end == End::front ? range.front : rest.back) * chunk_size_;
      return Piece{whole_.source + offset, whole_.destination + offset,
                   std::min(chunk_size_, whole_.size - offset)};
    }
    return std::nullopt;
  }

  void finish_chunk(bool succeeded) {
    if (!succeeded) failed_.store(true, std::memory_order_relaxed);
    unfinished_.fetch_sub(1, std::memory_order_release);
  }

  bool finished() const { return unfinished_.load(std::memory_order_acquire) == 0; }
  bool failed() const { return failed_.load(std::memory_order_relaxed); }

private:
  struct alignas(8) Range {
    std::uint32_t front, back;
  };

  std::atomic<Range> unclaimed_;
  std::atomic<std::uint32_t> unfinished_;
  std::atomic<bool> failed_;
  Piece whole_;
  std::uint64_t chunk_size_;
};

} // namespace weft::btl_sm
