// The inner loops of packing. None reads or writes a byte between blocks.
#pragma once

#include <weft/host.h>

#include <cstddef>
#include <cstring>

namespace weft::layout {

// Copies from `Width` to twice `Width` bytes as two moves, which may overlap each other.
template <size_t Width> inline void copy_ends(char *to, const char *from, size_t size) {
  std::memcpy(to, from, Width);
  std::memcpy(to + size - Width, from + size - Width, Width);
}

// A memcpy that makes no call for the sizes of a few scalars.
inline void copy_run(char *to, const char *from, size_t size) {
  if (size >= 8 && size <= 16)
    copy_ends<8>(to, from, size);
  else if (size >= 4 && size < 8)
    copy_ends<4>(to, from, size);
  else if (size > 16 && size <= 32)
    copy_ends<16>(to, from, size);
  else
    weft_memmove(to, from, size);
}

// Move `count` blocks of `size` bytes, which lie `stride` apart, to or from one run.
void gather(char *run, const char *blocks, size_t size, ptrdiff_t stride, size_t count);
void scatter(const char *run, char *blocks, size_t size, ptrdiff_t stride, size_t count);

} // namespace weft::layout
