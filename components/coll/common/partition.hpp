// Ways to divide a buffer among ranks or steps.
#pragma once

#include <weft/buffers.hpp>

#include <algorithm>

namespace weft {

// As `slice`, but stopping at the buffer's end.
inline Buffer slice_up_to(const Buffer &buffer, std::int64_t first, std::int64_t count) {
  return slice(buffer, first, std::min(count, buffer.count - first));
}

// Where one of `count` consecutive shares of `total` elements begins. Earlier ones are no smaller.
inline std::int64_t share_start(std::int64_t total, int index, int count) {
  return total / count * index + std::min<std::int64_t>(index, total % count);
}

inline Buffer share(const Buffer &whole, int index, int count) {
  const std::int64_t first = share_start(whole.count, index, count);
  return slice(whole, first, share_start(whole.count, index + 1, count) - first);
}

// Scratch space for equal blocks of bytes.
class PackedBlocks {
public:
  PackedBlocks(std::size_t block_size, int count)
      : memory_(block_size * count), first_(bytes(memory_.base, block_size)) {}

  Buffer at(int first, int count = 1) const { return blocks(first_, first, count); }

private:
  Scratch memory_;
  Buffer first_;
};

} // namespace weft
