#include "framework/memory/strided_copy.hpp"

#include "framework/memory/instruction_set.hpp"

#include <weft/host.h>

#include <array>
#include <cstdint>
#include <cstdlib>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weft::layout {
namespace {

template <size_t Size> void copy_exactly(char *to, const char *from, size_t /*size*/) {
  std::memcpy(to, from, Size);
}

void copy_long(char *to, const char *from, size_t size) { weft_memmove(to, from, size); }

// With `in_halves`, it runs through both halves of the blocks at once, so that the processor's
// prefetcher follows each. That keeps more lines under way from another core's cache.
template <void (&Copy)(char *, const char *, size_t)>
void copy_each(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, size_t size,
               size_t count, bool in_halves) {
  if (in_halves) {
    const auto half = static_cast<ptrdiff_t>(count / 2);
    const ptrdiff_t to_gap = half * to_stride, from_gap = half * from_stride;
#pragma GCC unroll 2
    for (ptrdiff_t left = half; left > 0; --left, to += to_stride, from += from_stride) {
      Copy(to, from, size);
      Copy(to + to_gap, from + from_gap, size);
    }
    to += to_gap, from += from_gap, count %= 2;
  }
#pragma GCC unroll 4
  for (; count > 0; --count, to += to_stride, from += from_stride) Copy(to, from, size);
}

// Gathers words two at a time. The run is often memory that another core has just used, and fewer
// stores keep more of its lines in flight.
void gather_words(char *run, const char *blocks, ptrdiff_t stride, size_t count) {
  using Pair = std::uint64_t __attribute__((vector_size(16)));
#pragma GCC unroll 4
  for (size_t pairs = count / 2; pairs > 0; --pairs, run += sizeof(Pair), blocks += 2 * stride) {
    std::uint64_t first = 0, second = 0;
    std::memcpy(&first, blocks, sizeof first);
    std::memcpy(&second, blocks + stride, sizeof second);
    const Pair pair{first, second};
    std::memcpy(run, &pair, sizeof pair);
  }
  if (count % 2 != 0) std::memcpy(run, blocks, sizeof(std::uint64_t));
}

// Blocks that overlap must be written in their order.
bool suits_halves(size_t size, ptrdiff_t stride, size_t count) {
  constexpr size_t shortest = 4000;
  if (size * count < shortest || static_cast<size_t>(std::abs(stride)) < size) return false;
  return weft_copies_in_lanes();
}

auto loop_for(size_t size) {
  switch (size) {
  case 1: return &copy_each<copy_exactly<1>>;
  case 2 ... 3: return &copy_each<copy_ends<2>>;
  case 4: return &copy_each<copy_exactly<4>>;
  case 5 ... 7: return &copy_each<copy_ends<4>>;
  case 8: return &copy_each<copy_exactly<8>>;
  case 9 ... 15: return &copy_each<copy_ends<8>>;
  case 16: return &copy_each<copy_exactly<16>>;
  case 17 ... 32: return &copy_each<copy_ends<16>>;
  case 33 ... 64: return &copy_each<copy_ends<32>>;
  case 65 ... 128: return &copy_each<copy_ends<64>>;
  default: return &copy_each<copy_long>;
  }
}

#ifdef __x86_64__

// A vector loop for layouts that take every other scalar, such as one part of complex numbers or
// one colour of a grid. It moves a cache line of the packed run at a time. That run is often memory
// that another core has just used, and wide accesses keep more of its lines in flight. A vector is
// taken as 16 words, and masks keep the gaps untouched.
constexpr size_t word_bytes = 4;
constexpr size_t vector_words = 16;
constexpr size_t vector_bytes = word_bytes * vector_words;
constexpr size_t lead_bytes = 12 * vector_bytes;

struct Alternation {
  using Indices = std::array<uint32_t, vector_words>;

  constexpr explicit Alternation(uint32_t block_words) {
    for (uint32_t packed = 0; packed < vector_words; ++packed) {
      const uint32_t spread = packed + packed / block_words * block_words;
      packing[packed] = spread;
      unpacking[spread / vector_words][spread % vector_words] = packed;
      data_mask |= 1U << (spread % vector_words);
    }
  }

  Indices packing{};                  // Where each packed word lies in two spread vectors.
  std::array<Indices, 2> unpacking{}; // Its inverse.
  __mmask16 data_mask = 0;
};

const Alternation *alternation(size_t size, ptrdiff_t stride) {
  static constexpr std::array known{Alternation{1}, Alternation{2}, Alternation{4}};
  if (stride != static_cast<ptrdiff_t>(2 * size) || (size != 4 && size != 8 && size != 16) ||
      best_instruction_set() != InstructionSet::avx512)
    return nullptr;
  return &known[size / 8];
}

// These move whole vectors only, and return how many bytes of the run that was.
[[WEFT_TARGET_AVX512]] size_t gather_alternate(char *run, const char *blocks, size_t run_size,
                                               const Alternation &pattern) {
  const __mmask16 data = pattern.data_mask;
  const __m512i indices = _mm512_loadu_si512(pattern.packing.data());
  size_t done = 0;
  for (; done + vector_bytes <= run_size; done += vector_bytes) {
    if (done + lead_bytes < run_size) weft_prefetch_to_write(run + done + lead_bytes);
    const __m512i low = _mm512_maskz_loadu_epi32(data, blocks + 2 * done);
    const __m512i high = _mm512_maskz_loadu_epi32(data, blocks + 2 * done + vector_bytes);
    _mm512_storeu_si512(run + done, _mm512_permutex2var_epi32(low, indices, high));
  }
  return done;
}

[[WEFT_TARGET_AVX512]] size_t scatter_alternate(const char *run, char *blocks, size_t run_size,
                                                const Alternation &pattern) {
  const __mmask16 data = pattern.data_mask;
  const __m512i low = _mm512_loadu_si512(pattern.unpacking[0].data());
  const __m512i high = _mm512_loadu_si512(pattern.unpacking[1].data());
  size_t done = 0;
  for (; done + vector_bytes <= run_size; done += vector_bytes) {
    if (done + lead_bytes < run_size) __builtin_prefetch(run + done + lead_bytes);
    const __m512i packed = _mm512_loadu_si512(run + done);
    _mm512_mask_storeu_epi32(blocks + 2 * done, data,
                             _mm512_maskz_permutexvar_epi32(data, low, packed));
    _mm512_mask_storeu_epi32(blocks + 2 * done + vector_bytes, data,
                             _mm512_maskz_permutexvar_epi32(data, high, packed));
  }
  return done;
}

#endif

} // namespace

void gather(char *run, const char *blocks, size_t size, ptrdiff_t stride, size_t count) {
#ifdef __x86_64__
  if (const Alternation *pattern = alternation(size, stride)) {
    const size_t done = gather_alternate(run, blocks, size * count, *pattern);
    run += done;
    blocks += 2 * done;
    count %= vector_bytes / size;
  }
#endif
  if (size == sizeof(std::uint64_t)) return gather_words(run, blocks, stride, count);
  loop_for(size)(run, static_cast<ptrdiff_t>(size), blocks, stride, size, count, false);
}

void scatter(const char *run, char *blocks, size_t size, ptrdiff_t stride, size_t count) {
#ifdef __x86_64__
  if (const Alternation *pattern = alternation(size, stride)) {
    const size_t done = scatter_alternate(run, blocks, size * count, *pattern);
    run += done;
    blocks += 2 * done;
    count %= vector_bytes / size;
  }
#endif
  loop_for(size)(blocks, stride, run, static_cast<ptrdiff_t>(size), size, count,
                 suits_halves(size, stride, count));
}

} // namespace weft::layout
