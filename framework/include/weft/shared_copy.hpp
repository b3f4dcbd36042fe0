// Copying bulk data into and out of memory that another core has just used. The time goes in
// waiting for lines, not in moving bytes, so these loops ask for lines early, as memcpy does not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace weft {

// Shorter data gain nothing from this header.
constexpr std::size_t bulk_bytes = 512;

// AMD's cores come in clusters. Within one, a line passes through the shared cache about three
// times as fast as it does between two cores of other makes, but only once it has left their own.
// All such cores have AVX2. Processes need not agree on this: one may be running in an emulator.
inline bool cores_are_clustered() {
#ifdef __x86_64__
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

inline void prefetch_to_write(const void *address) {
#ifdef __x86_64__ // Compilers emit this only when told to target one processor, but all accept it.
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// Hands a line that has just been written to the shared cache, where a reader finds it sooner.
inline void demote([[maybe_unused]] const void *address) {
#ifdef __x86_64__ // Processors without it take it for a no-op.
  asm volatile("cldemote (%0)" : : "r"(address) : "memory");
#endif
}

namespace detail {

constexpr std::size_t line_bytes = 64;
// A shared line is asked for shortly before its use, and never past the end, where the other core
// may be at work. A private one is asked for a page ahead, which no processor does by itself.
constexpr std::size_t shared_lead = 8 * line_bytes, private_lead = 4096;

inline void prefetch_next_page(const std::byte *address) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(address) + private_lead;
  __builtin_prefetch(reinterpret_cast<const void *>(ahead), 0, 2);
}

// For clustered cores. Their memcpy is slow to start, and on Zen 3 twenty times slower throughout
// if `to` lies 1 to 31 bytes further into its page than `from`. Fetches the page after `own`, if
// any.
#ifdef __x86_64__
[[gnu::target("avx2")]]
#endif
inline void
copy_wide(std::byte *to, const std::byte *from, std::size_t size, const std::byte *own) {
  using Half [[gnu::vector_size(line_bytes / 2), gnu::aligned(1), gnu::may_alias]] = char;
  std::size_t done = 0;
#pragma GCC unroll 2
  for (; size - done >= line_bytes; done += line_bytes) {
    if (own != nullptr) prefetch_next_page(own + done);
    if (size - done > 2 * shared_lead) __builtin_prefetch(from + done + 2 * shared_lead);
    const Half *source = reinterpret_cast<const Half *>(from + done);
    Half *destination = reinterpret_cast<Half *>(to + done);
    const Half low = source[0], high = source[1];
    destination[0] = low;
    destination[1] = high;
  }
  if (done != size) std::memcpy(to + done, from + done, size - done);
}

} // namespace detail

// For a lone message, in either direction.
inline void copy_message(std::byte *to, const std::byte *from, std::size_t size) {
  if (size >= bulk_bytes && cores_are_clustered())
    detail::copy_wide(to, from, size, nullptr);
  else if (size != 0)
    std::memcpy(to, from, size);
}

// These two are for the pieces of a long pipeline.
inline void copy_to_shared(std::byte *shared, const std::byte *own, std::size_t size) {
  using namespace detail;
  if (cores_are_clustered()) return copy_wide(shared, own, size, own);
  for (; size >= line_bytes; shared += line_bytes, own += line_bytes, size -= line_bytes) {
    prefetch_next_page(own);
    if (size > shared_lead) prefetch_to_write(shared + shared_lead);
    std::memcpy(shared, own, line_bytes);
  }
  if (size != 0) std::memcpy(shared, own, size);
}

inline void copy_from_shared(std::byte *own, const std::byte *shared, std::size_t size) {
  using namespace detail;
  if (cores_are_clustered()) return copy_wide(own, shared, size, own);
  for (; size >= line_bytes; shared += line_bytes, own += line_bytes, size -= line_bytes) {
    prefetch_next_page(own);
    if (size > shared_lead) __builtin_prefetch(shared + shared_lead);
    std::memcpy(own, shared, line_bytes);
  }
  if (size != 0) std::memcpy(own, shared, size);
}

#ifdef __SSE2__
constexpr bool can_stream = true;
#else
constexpr bool can_stream = false; // stream_to_shared is then a plain copy.
#endif

// Writes past the caches, as suits a reader that weft_peer_is_far(): it gets the bytes from memory
// several times faster than from the writer's cache. Call end_streaming() before telling it.
// Whole, aligned lines are fastest.
inline void stream_to_shared(std::byte *shared, const std::byte *own, std::size_t size) {
#ifdef __SSE2__
  using detail::line_bytes;
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(shared) % line_bytes;
  if (size >= head + line_bytes) {
    if (head != 0) std::memcpy(shared, own, head);
    for (shared += head, own += head, size -= head; size >= line_bytes;
         shared += line_bytes, own += line_bytes, size -= line_bytes)
#pragma GCC unroll 4
      for (std::size_t part = 0; part < line_bytes; part += sizeof(__m128i))
        _mm_stream_si128(reinterpret_cast<__m128i *>(shared + part),
                         _mm_loadu_si128(reinterpret_cast<const __m128i *>(own + part)));
  }
#endif
  if (size != 0) std::memcpy(shared, own, size);
}

// A release store alone does not order streamed bytes.
inline void end_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

} // namespace weft
