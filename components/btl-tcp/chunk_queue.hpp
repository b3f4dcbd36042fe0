// Memory for copies of what a connection has sent, which is freed in the order of its use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

namespace weft::btl_tcp {

// A Chunk has an array `bytes`.
template <class Chunk> class ChunkQueue {
public:
  // All queues share these. The latest freed is taken first, since it is still in the cache.
  using Spares = std::vector<std::unique_ptr<Chunk>>;

  explicit ChunkQueue(Spares &spares) : spares_(spares) {}

  std::size_t bytes_held() const { return chunks_.size() * sizeof(Chunk); }

  // Returns space for up to `most` bytes, which is needed until the peer has acknowledged the
  // position `until`. It is in a new chunk unless the last has room for `least`.
  std::span<std::byte> take(std::size_t least, std::size_t most, std::uint64_t until) {
    if (room_.size() < least) {
      if (spares_.empty()) spares_.push_back(std::make_unique_for_overwrite<Chunk>());
      room_ = chunks_.emplace_back(Used{std::move(spares_.back())}).chunk->bytes;
      spares_.pop_back();
    }
    chunks_.back().needed_until = until;
    const std::span space = room_.first(std::min(room_.size(), most));
    room_ = room_.subspan(space.size());
    return space;
  }

  void release_before(std::uint64_t position) {
    constexpr std::size_t most_spares = (4U << 20U) / sizeof(Chunk);
    for (; !chunks_.empty() && chunks_.front().needed_until <= position; chunks_.pop_front())
      if (spares_.size() < most_spares) spares_.push_back(std::move(chunks_.front().chunk));
    if (chunks_.empty()) room_ = {};
  }

private:
  struct Used {
    std::unique_ptr<Chunk> chunk;
    std::uint64_t needed_until; // It holds nothing from this position on.
  };

  Spares &spares_;
  std::deque<Used> chunks_;
  std::span<std::byte> room_; // The rest of the last chunk.
};

} // namespace weft::btl_tcp
