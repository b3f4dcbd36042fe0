// Moves a buffer's bytes, without a call where it is dense and they are few.
#pragma once

#include <weft/host.h>
#include <weft/layout.h>

#include <cstddef>
#include <cstring>

namespace weft::pml {

// The two parts may overlap.
template <std::size_t Part>
void copy_both_ends(std::byte *to, const std::byte *from, std::size_t size) {
  std::memcpy(to, from, Part);
  std::memcpy(to + size - Part, from + size - Part, Part);
}

[[gnu::always_inline]] inline void copy_bytes(void *to, const void *from, std::size_t size) {
  auto *out = static_cast<std::byte *>(to);
  const auto *in = static_cast<const std::byte *>(from);
  if (size >= 8 && size <= 16) [[likely]] {
    copy_both_ends<8>(out, in, size);
  } else if (size > 16 && size <= 32) {
    copy_both_ends<16>(out, in, size);
  } else if (size > 32 && size <= 64) {
    copy_both_ends<32>(out, in, size);
  } else if (size == 4) {
    std::memcpy(out, in, 4);
  } else {
    weft_memcpy(out, in, size);
  }
}

inline void unpack(const weft_buffer &to, std::size_t offset, const void *from, std::size_t size) {
  if (to.layout->dense) [[likely]]
    copy_bytes(weft_buffer_run(&to) + offset, from, size);
  else
    weft_unpack(&to, offset, from, size);
}

} // namespace weft::pml
