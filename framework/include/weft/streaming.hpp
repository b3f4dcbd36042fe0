// Writing to shared memory past the caches, for a reader that weft_peer_is_far(). Such a reader
// gets the bytes from memory several times faster than it could from the writer's cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace weft {

// Shorter data gain nothing.
constexpr std::size_t worth_streaming = 512;

// As memcpy. Call end_streaming() before telling the reader. Whole, aligned lines are fastest.
inline void stream_bytes(std::byte *to, const std::byte *from, std::size_t size) {
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % line;
  if (size >= head + line) {
    if (head != 0) std::memcpy(to, from, head);
    for (to += head, from += head, size -= head; size >= line;
         to += line, from += line, size -= line)
#pragma GCC unroll 4
      for (std::size_t part = 0; part < line; part += sizeof(__m128i))
        _mm_stream_si128(reinterpret_cast<__m128i *>(to + part),
                         _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + part)));
  }
#endif
  if (size != 0) std::memcpy(to, from, size);
}

// A release store alone does not order streamed bytes.
inline void end_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

} // namespace weft
