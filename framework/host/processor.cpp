#include "framework/host/processor.hpp"

#include <weft/params.hpp>

#include <bit>
#include <fstream>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace weft::host {
namespace {

// The number with which a file begins, or zero.
std::size_t number_in(const std::string &file) {
  std::size_t number = 0;
  std::ifstream(file) >> number;
  return number;
}

// A mask is written as words of hexadecimal digits, with commas between them.
int threads_in_mask(const std::string &file) {
  std::ifstream mask(file);
  int count = 0;
  for (std::uint32_t word = 0; mask >> std::hex >> word; mask.ignore())
    count += std::popcount(word);
  return count;
}

// A package with several caches is clustered by definition. But a virtual machine sees only some of
// the cores, often around one cache, and then only the cache's true size tells: a cache that spans
// a large processor has a slice for every core, and so is larger than a cluster's or of an odd
// size.
bool is_clustered(const Topology &topology) {
  constexpr std::size_t largest_cluster_cache = 32_MiB;
  constexpr int most_cluster_threads = 32;
  if (topology.shared_cache_bytes == 0 || topology.threads_per_cache == 0 ||
      topology.threads_per_cache > most_cluster_threads)
    return false;
  return topology.threads_per_cache < topology.threads_per_package ||
         (topology.shared_cache_bytes <= largest_cluster_cache &&
          std::has_single_bit(topology.shared_cache_bytes));
}

} // namespace

// The kernel numbers a CPU's caches from the innermost, and level 1 may be one cache or two.
Topology read_topology(const std::string &cpu_folder) {
  for (const char *index : {"3", "2"}) {
    const std::string cache = cpu_folder + "/cache/index" + index;
    if (number_in(cache + "/level") == 3)
      return {.shared_cache_bytes = number_in(cache + "/size") * 1_KiB,
              .threads_per_cache = threads_in_mask(cache + "/shared_cpu_map"),
              .threads_per_package = threads_in_mask(cpu_folder + "/topology/core_siblings")};
  }
  return {};
}

Instructions read_instructions() {
#ifdef __x86_64__
  constexpr unsigned version = 1, extended_features = 7;
  constexpr unsigned cldemote_bit = 1U << 25U, enhanced_rep_movsb_bit = 1U << 9U;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid(version, &eax, &ebx, &ecx, &edx);
  const unsigned family = (eax >> 8U & 0xFU) + (eax >> 20U & 0xFFU);
  __get_cpuid_count(extended_features, 0, &eax, &ebx, &ecx, &edx);
  return {.avx2 = __builtin_cpu_supports("avx2") != 0,
          .cldemote = (ecx & cldemote_bit) != 0,
          .rep_movsb = (ebx & enhanced_rep_movsb_bit) != 0,
          .family = static_cast<int>(family),
          .avx512 = __builtin_cpu_supports("avx512f") != 0};
#else
  return {};
#endif
}

// Outside a cluster, waiting for lines takes so long that wider moves gain nothing. No feature bit
// tells how good REP MOVSB is. It wins on Zen 5, whereas Zen 3 and Xeons do better with the loops.
// Zen 5 is also the first of its line to move 64 bytes in one step. Zen 3 and Zen 4, which are one
// family, have the slow distances, and need the AVX2 loop to avoid them.
weft_traits derive_traits(const Topology &topology, const Instructions &instructions) {
  constexpr int zen_3_family = 0x19, zen_5_family = 0x1A;
  const bool clustered = is_clustered(topology);
  const bool from_zen_5 = clustered && instructions.family >= zen_5_family;
  const bool slow_distances = instructions.family == zen_3_family;
  return {.shared_cache_size = topology.shared_cache_bytes,
          .clustered_cache = clustered,
          .line_demotion = instructions.cldemote,
          .vector_copy = (clustered || slow_distances) && instructions.avx2,
          .string_copy = from_zen_5 && instructions.rep_movsb,
          .wide_copy = from_zen_5 && instructions.avx512,
          .slow_distances = slow_distances};
}

} // namespace weft::host
