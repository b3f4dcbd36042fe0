// The bytes that a connection has taken and the peer has yet to acknowledge, from which a new
// connection goes on where a broken one has stopped. Positions count all bytes ever sent to that
// peer.
//
// Bytes in exposed memory stay there until they are concealed, so the log only points to them. All
// others are copied.
#pragma once

#include "chunk_queue.hpp"

#include <weft/btl.h>

#include <sys/uio.h>

#include <array>
#include <deque>
#include <span>

namespace weft::btl_tcp {

// Bytes to send, and the key under which they are exposed, or zero.
struct Payload {
  std::span<const std::byte> bytes;
  weft_key key = 0;

  Payload first(std::size_t size) const { return {bytes.first(size), key}; }
};

class SentLog {
public:
  struct Chunk {
    std::array<std::byte, 8192> bytes;
  };
  // For copies that are spliced. The kernel may read those until they are acknowledged, even if
  // their log goes first. So the pages never go back to malloc, which would overwrite them.
  struct Pages {
    std::array<std::byte, 512U << 10U> bytes;

    static void *operator new(std::size_t size);
    static void operator delete(void *pages, std::size_t size);
  };
  struct Spares {
    ChunkQueue<Chunk>::Spares chunks;
    ChunkQueue<Pages>::Spares pages;
  };

  explicit SentLog(Spares &spares) : chunks_(spares.chunks), pages_(spares.pages) {}

  std::uint64_t begin() const { return begin_; }
  std::uint64_t end() const { return end_; }
  // The memory that the copies take.
  std::size_t bytes_held() const { return chunks_.bytes_held() + pages_.bytes_held(); }

  void append(Payload payload);
  // Appends a copy of both, which together fit in Pages. Returns the copy, which may be spliced.
  std::span<const std::byte> append_to_splice(std::span<const std::byte> first,
                                              std::span<const std::byte> second);
  void drop_first(std::uint64_t size);
  // Call this before the key is concealed.
  void copy_bytes_of(weft_key key);

  // Describes the first bytes from this position on, and returns the parts that it has filled in.
  std::span<iovec> bytes_from(std::uint64_t position, std::span<iovec> parts) const;

private:
  void append_copy(std::span<const std::byte> bytes);

  std::deque<Payload> pieces_; // Those without a key lie in the chunks or the pages.
  ChunkQueue<Chunk> chunks_;
  ChunkQueue<Pages> pages_;
  std::size_t exposed_pieces_ = 0;
  std::uint64_t begin_ = 0, end_ = 0;
};

} // namespace weft::btl_tcp
