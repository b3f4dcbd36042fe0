// The bytes that a socket has taken and the peer has yet to acknowledge, from which a new
// connection goes on where a broken one has stopped. Positions count all bytes ever sent to that
// peer.
//
// Bytes in exposed memory stay there until they are concealed, so the log only points to them. All
// others are copied.
#pragma once

#include <weft/btl.h>

#include <sys/uio.h>

#include <array>
#include <deque>
#include <memory>
#include <span>
#include <vector>

namespace weft::btl_tcp {

// Bytes to send, and the key under which they are exposed, or zero.
struct Payload {
  std::span<const std::byte> bytes;
  weft_key key = 0;

  Payload first(std::size_t size) const { return {bytes.first(size), key}; }
};

class SentLog {
public:
  using Chunk = std::array<std::byte, 8192>;
  // All logs share these. The latest freed is taken first, since it is still in the cache.
  using SpareChunks = std::vector<std::unique_ptr<Chunk>>;

  explicit SentLog(SpareChunks &spares) : spares_(spares) {}

  std::uint64_t begin() const { return begin_; }
  std::uint64_t end() const { return end_; }
  // The memory that the copies take.
  std::size_t bytes_held() const { return chunks_.size() * sizeof(Chunk); }

  void append(Payload payload);
  void drop_first(std::uint64_t size);
  // Call this before the key is concealed.
  void copy_bytes_of(weft_key key);

  // Describes the first bytes from this position on, and returns the parts that it has filled in.
  std::span<iovec> bytes_from(std::uint64_t position, std::span<iovec> parts) const;

private:
  struct UsedChunk {
    std::unique_ptr<Chunk> bytes;
    std::uint64_t needed_until; // It holds nothing from this position on.
  };

  void append_copy(std::span<const std::byte> bytes);

  SpareChunks &spares_;
  std::deque<Payload> pieces_; // Those without a key lie in the chunks.
  std::deque<UsedChunk> chunks_;
  std::span<std::byte> room_; // The rest of the last chunk.
  std::size_t exposed_pieces_ = 0;
  std::uint64_t begin_ = 0, end_ = 0;
};

} // namespace weft::btl_tcp
