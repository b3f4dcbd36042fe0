// The copy loops of <weft/host.h>.
#include "framework/host/traits.hpp"

#include <array>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace weft::host {
namespace {

constexpr std::size_t line_bytes = 64;

// A shared line is prefetched shortly before its use, and never past the end of the copy, where the
// other core may be at work. A private line is prefetched a page ahead, since a processor's own
// prefetcher stops at the end of a page.
constexpr std::size_t shared_lead = 8 * line_bytes, private_lead = 4096;

std::byte *bytes(void *address) { return static_cast<std::byte *>(address); }
const std::byte *bytes(const void *address) { return static_cast<const std::byte *>(address); }

void prefetch_next_page(const std::byte *address) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(address) + private_lead;
  __builtin_prefetch(reinterpret_cast<const void *>(ahead), 0, 2);
}

// Shortens a lane whose loads would come just after the next lane's stores to the same offset of a
// page. The processor compares only those offsets at first, and so would make the loads wait.
std::size_t without_aliasing(std::size_t lane_bytes) {
  constexpr std::size_t page_bytes = 4096, reach = 3 * line_bytes;
  const std::size_t skew = lane_bytes % page_bytes;
  return skew < reach ? lane_bytes - skew - line_bytes : lane_bytes;
}

// Copies with AVX2 in place of memcpy, whose start-up cost shows where lines arrive quickly, and
// which may have slow distances.
//
// A long copy runs in several lanes, which are far apart and advance together. The processor's own
// prefetcher then follows each, and so keeps more lines under way than it does for one lane, or
// than prefetch instructions can.
#ifdef __x86_64__
[[gnu::target("avx2")]]
#endif
void copy_by_vectors(std::byte *to, const std::byte *from, std::size_t size) {
  // Shorter lanes would end before the prefetcher has caught on. Two pages' worth is above this.
  constexpr std::size_t lanes = 3, shortest_in_lanes = 8000;
  using Half [[gnu::vector_size(line_bytes / 2), gnu::aligned(1), gnu::may_alias]] = char;
  const auto copy_line = [ to, from ](std::size_t offset) __attribute__((always_inline)) {
    // Volatile keeps the halves in ascending order, which the processor's prefetcher follows
    // better.
    const volatile Half *source = reinterpret_cast<const Half *>(from + offset);
    volatile Half *destination = reinterpret_cast<Half *>(to + offset);
    const Half low = source[0], high = source[1];
    destination[0] = low;
    destination[1] = high;
  };
  if (size < line_bytes) return void(std::memcpy(to, from, size));
  // The two ends are copied apart, so that no store between them spans two lines.
  std::size_t done = -reinterpret_cast<std::uintptr_t>(to) % line_bytes;
  if (done != 0) copy_line(0);
  if (size >= shortest_in_lanes) {
    const std::size_t lane_bytes = without_aliasing((size - done) / lanes & -line_bytes);
    for (std::size_t offset = done; offset < done + lane_bytes; offset += line_bytes)
#pragma GCC unroll 3
      for (std::size_t lane = 0; lane < lanes; ++lane) copy_line(offset + lane * lane_bytes);
    done += lanes * lane_bytes;
  }
#pragma GCC unroll 2
  for (; size - done >= line_bytes; done += line_bytes) {
    if (size - done > 2 * shared_lead) __builtin_prefetch(from + done + 2 * shared_lead);
    copy_line(done);
  }
  if (done != size) copy_line(size - line_bytes);
}

// Copies at least a line, a whole one at a time. That starts sooner than a string copy, and wins
// for as long as source and destination fit the first-level cache with room to spare.
#ifdef __x86_64__
[[gnu::target("avx512f")]]
#endif
void copy_by_lines(std::byte *to, const std::byte *from, std::size_t size) {
  using Line [[gnu::vector_size(line_bytes), gnu::aligned(1), gnu::may_alias]] = char;
  const std::size_t last = size - line_bytes;
  // The two ends are copied apart, so that no store between them spans two lines.
  const std::size_t head = line_bytes - reinterpret_cast<std::uintptr_t>(to) % line_bytes;
  *reinterpret_cast<Line *>(to) = *reinterpret_cast<const Line *>(from);
#pragma GCC unroll 4
  for (std::size_t done = head; done < last; done += line_bytes)
    *reinterpret_cast<Line *>(to + done) = *reinterpret_cast<const Line *>(from + done);
  *reinterpret_cast<Line *>(to + last) = *reinterpret_cast<const Line *>(from + last);
}

bool suits_lines(std::size_t size) {
  constexpr std::size_t longest = 12U << 10U;
  return size >= line_bytes && size < longest && traits().wide_copy;
}

// Copies with REP MOVSB. The destination is aligned first, since only whole lines are then written
// without being fetched.
void copy_as_string(std::byte *to, const std::byte *from, std::size_t size) {
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % line_bytes;
  if (head != 0) std::memcpy(to, from, line_bytes);
  to += head, from += head, size -= head;
#ifdef __x86_64__
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
  std::memcpy(to, from, size);
#endif
}

bool suits_string(std::size_t size) { return size >= WEFT_STRING_COPY && traits().string_copy; }

enum class Shared { source, destination };

template <Shared shared>
void copy_fragment(std::byte *to, const std::byte *from, std::size_t size) {
  constexpr bool writes_shared = shared == Shared::destination;
  if (size == 0) return; // The addresses may then be null.
  if (suits_string(size)) return copy_as_string(to, from, size);
  if (suits_lines(size)) return copy_by_lines(to, from, size);
  if (traits().vector_copy) return copy_by_vectors(to, from, size);
  for (; size >= line_bytes; to += line_bytes, from += line_bytes, size -= line_bytes) {
    prefetch_next_page(writes_shared ? from : to);
    if (size > shared_lead && writes_shared) weft_prefetch_to_write(to + shared_lead);
    if (size > shared_lead && !writes_shared) __builtin_prefetch(from + shared_lead);
    std::memcpy(to, from, line_bytes);
  }
  if (size != 0) std::memcpy(to, from, size);
}

// Copies as many whole lines as `size` holds, to an aligned line. Returns their bytes.
[[gnu::always_inline]] inline std::size_t
copy_lines_nontemporally(std::byte *to, const std::byte *from, std::size_t size) {
  const std::size_t whole = size & -line_bytes;
#ifdef __SSE2__
  for (std::size_t line = 0; line < whole; line += line_bytes)
#pragma GCC unroll 4
    for (std::size_t part = 0; part < line_bytes; part += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i *>(to + line + part),
                       _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + line + part)));
#else
  std::memcpy(to, from, whole);
#endif
  return whole;
}

} // namespace
} // namespace weft::host

using namespace weft::host;

void weft_memcpy_long(void *to, const void *from, size_t size) {
  if (suits_lines(size))
    copy_by_lines(bytes(to), bytes(from), size);
  else if (suits_string(size))
    copy_as_string(bytes(to), bytes(from), size);
  else if (traits().vector_copy)
    copy_by_vectors(bytes(to), bytes(from), size);
  else
    std::memcpy(to, from, size);
}

// The C library uses REP MOVSB only for copies that fit a core's own cache.
void weft_memmove_long(void *to, const void *from, size_t size) {
  constexpr size_t longest = 1U << 20U;
  const auto distance =
      reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  if (!traits().slow_distances || size > longest || distance < size || -distance < size)
    std::memmove(to, from, size);
  else
    weft_memcpy_long(to, from, size);
}

void weft_memcpy_to_shared(void *shared, const void *own, size_t size) {
  copy_fragment<Shared::destination>(bytes(shared), bytes(own), size);
}

void weft_memcpy_from_shared(void *own, const void *shared, size_t size) {
  copy_fragment<Shared::source>(bytes(own), bytes(shared), size);
}

void weft_memcpy_nontemporal(void *to, const void *from, size_t size) {
  const size_t head = -reinterpret_cast<std::uintptr_t>(to) % line_bytes;
  size_t done = 0;
  if (size >= head + line_bytes) {
    if (head != 0) std::memcpy(to, from, head);
    done = head + copy_lines_nontemporally(bytes(to) + head, bytes(from) + head, size - head);
  }
  if (done != size) std::memcpy(bytes(to) + done, bytes(from) + done, size - done);
}

void weft_gather_nontemporal(void *to, const void *header, size_t header_size, const void *payload,
                             size_t size) {
  alignas(line_bytes) std::array<std::byte, line_bytes> line{};
  std::byte *next = bytes(to);
  size_t done = 0;
  if (header_size != 0) {
    done = line_bytes - header_size;
    std::memcpy(line.data(), header, header_size);
    std::memcpy(line.data() + header_size, payload, done);
    next += copy_lines_nontemporally(next, line.data(), line_bytes);
  }
  const size_t whole = copy_lines_nontemporally(next, bytes(payload) + done, size - done);
  done += whole;
  if (done == size) return;
  std::memcpy(line.data(), bytes(payload) + done, size - done);
  copy_lines_nontemporally(next + whole, line.data(), line_bytes);
}
