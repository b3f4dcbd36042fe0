// The machine's traits, on made-up processors and on this one; the copy loops; and load balancing.
#include "framework/host/load_balancing.hpp"
#include "framework/host/processor.hpp"

#include <gtest/gtest.h>
#include <hwloc.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

namespace weft::host {
namespace {

constexpr std::size_t mib = 1U << 20U;

bool is_clustered(const Topology &topology) { return derive_traits(topology, {}).clustered_cache; }

std::vector<std::pair<std::size_t, int>> moves_of(std::vector<int> cpus, std::vector<int> allowed) {
  std::vector<std::pair<std::size_t, int>> moves;
  for (std::size_t rank = 0; rank < cpus.size(); ++rank)
    if (const std::optional<int> cpu = load_balancing::better_cpu(cpus, rank, allowed))
      moves.emplace_back(rank, *cpu);
  return moves;
}

TEST(LoadBalancing, OnlyTheLastRankOfAFullCpuMovesAndToTheLightest) {
  EXPECT_EQ(moves_of({0, 0, 0, 1, 1, 2}, {0, 1, 2}), std::vector({std::pair(2UL, 2)}));
  EXPECT_EQ(moves_of({5, 5, 5}, {4, 5}), std::vector({std::pair(2UL, 4)}));
}

TEST(LoadBalancing, NoRankMovesForADifferenceOfOneOrOutOfItsMask) {
  EXPECT_TRUE(moves_of({0, 1, 0, 1, 0}, {0, 1}).empty());
  EXPECT_TRUE(moves_of({0, 0, 0, 0, 1}, {0}).empty());
}

TEST(Traits, APackageWithSeveralSmallGroupsOfCoresIsClustered) {
  EXPECT_TRUE(is_clustered({32 * mib, 16, 128}));
  EXPECT_TRUE(is_clustered({96 * mib, 16, 192}));
}

TEST(Traits, ACacheThatSpansManyCoresIsNoCluster) {
  EXPECT_FALSE(is_clustered({105 * mib, 112, 112}));
  EXPECT_FALSE(is_clustered({32 * mib, 64, 64}));
  EXPECT_FALSE(is_clustered({160 * mib, 86, 256}));
}

TEST(Traits, InASmallVirtualMachineTheSizeOfTheCacheDecides) {
  EXPECT_TRUE(is_clustered({32 * mib, 2, 2}));
  EXPECT_FALSE(is_clustered({22 * mib, 32, 32}));
  EXPECT_FALSE(is_clustered({36 * mib, 2, 2}));
  EXPECT_FALSE(is_clustered({260 * mib, 2, 2}));
}

TEST(Traits, AnUnknownTopologyIsNoCluster) {
  EXPECT_FALSE(is_clustered(read_topology("missing")));
  EXPECT_FALSE(is_clustered({32 * mib, 0, 2}));
}

TEST(Traits, NoneNeedsAnInstructionThatIsAbsent) {
  const Topology cluster{32 * mib, 16, 128}, mesh{105 * mib, 112, 112};
  EXPECT_TRUE(derive_traits(cluster, {.avx2 = true}).vector_copy);
  EXPECT_FALSE(derive_traits(cluster, {.cldemote = true}).vector_copy);
  EXPECT_FALSE(derive_traits(mesh, {.avx2 = true}).vector_copy);
  EXPECT_TRUE(derive_traits(mesh, {.cldemote = true}).line_demotion);
  EXPECT_FALSE(derive_traits(mesh, {.avx2 = true}).line_demotion);
  EXPECT_FALSE(derive_traits(cluster, {.family = 0x1A}).string_copy);
}

TEST(Traits, StringAndWideCopiesAreForTheProcessorsOnWhichTheyWin) {
  const Topology cluster{32 * mib, 16, 128};
  EXPECT_TRUE(derive_traits(cluster, {.rep_movsb = true, .family = 0x1A}).string_copy);
  EXPECT_FALSE(derive_traits(cluster, {.rep_movsb = true, .family = 0x19}).string_copy);
  EXPECT_FALSE(derive_traits(cluster, {.rep_movsb = true, .family = 6}).string_copy);
  EXPECT_TRUE(derive_traits(cluster, {.family = 0x1A, .avx512 = true}).wide_copy);
  EXPECT_FALSE(derive_traits(cluster, {.family = 0x1A}).wide_copy);
  EXPECT_FALSE(derive_traits(cluster, {.family = 0x19, .avx512 = true}).wide_copy);
}

TEST(Traits, SlowDistancesBringTheLoopThatAvoidsThemWhateverTheCache) {
  const Topology stacked_cache{96 * mib, 2, 2};
  const weft_traits zen_3 = derive_traits(stacked_cache, {.avx2 = true, .family = 0x19});
  EXPECT_TRUE(zen_3.slow_distances && zen_3.vector_copy);
  for (const int family : {6, 0x17, 0x1A})
    EXPECT_FALSE(derive_traits(stacked_cache, {.avx2 = true, .family = family}).slow_distances);
}

void write_file(const std::filesystem::path &path, const char *text) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << text << '\n';
}

TEST(Topology, ComesFromTheThirdLevelCacheWhereverTheKernelListsIt) {
  for (const std::string index : {"index2", "index3"}) {
    const std::filesystem::path cpu = "cpu with " + index, cache = cpu / "cache" / index;
    write_file(cpu / "cache/index2/level", "2");
    write_file(cache / "level", "3");
    write_file(cache / "size", "98304K");
    write_file(cache / "shared_cpu_map", "00000000,000000ff,00000000,000000ff");
    write_file(cpu / "topology/core_siblings", "ffffffff,ffffffff,ffffffff,ffffffff");
    const Topology topology = read_topology(cpu);
    EXPECT_EQ(topology.shared_cache_bytes, 96 * mib);
    EXPECT_EQ(topology.threads_per_cache, 16);
    EXPECT_EQ(topology.threads_per_package, 128);
  }
}

TEST(Topology, AgreesWithHwlocOnThisMachine) {
  hwloc_topology_t machine = nullptr;
  ASSERT_EQ(hwloc_topology_init(&machine), 0);
  hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  ASSERT_EQ(hwloc_topology_load(machine), 0);
  const hwloc_obj *cache = hwloc_get_obj_by_type(machine, HWLOC_OBJ_L3CACHE, 0);
  const Topology topology = read_topology();
  EXPECT_EQ(topology.shared_cache_bytes, cache != nullptr ? cache->attr->cache.size : 0);
  EXPECT_EQ(topology.threads_per_cache, cache != nullptr ? hwloc_bitmap_weight(cache->cpuset) : 0);
  hwloc_topology_destroy(machine);
}

struct alignas(64) Bytes : std::array<unsigned char, 16384> {};

Bytes numbered_bytes() {
  Bytes bytes{};
  for (std::size_t index = 0; index < bytes.size(); ++index) bytes[index] = 1 + index % 251;
  return bytes;
}

TEST(CopyLoops, MoveTheirBytesAndNoOthersAtAnySizeAndAlignment) {
  const Bytes source = numbered_bytes();
  for (const auto copy : {weft_memcpy, weft_memmove, weft_memcpy_to_shared, weft_memcpy_from_shared,
                          weft_memcpy_nontemporal})
    for (const std::size_t size :
         {0, 1, 63, 64, 65, 127, 128, 511, 512, 513, 1025, 3000, 8000, 8192, 8255, 13001})
      for (const std::size_t offset : {0, 1, 32, 63}) {
        Bytes actual{}, expected{};
        copy(&actual[offset], &source[5], size);
        weft_nontemporal_fence();
        std::copy_n(&source[5], size, &expected[offset]);
        ASSERT_EQ(actual, expected) << size << " bytes to offset " << offset;
      }
}

TEST(CopyLoops, AMoveKeepsBytesThatOverlap) {
  for (const std::size_t size : {100, 2048, 8192})
    for (const std::size_t distance : {1UL, 16UL, size - 1, size})
      for (const auto &[to, from] : {std::pair(distance, 0UL), std::pair(0UL, distance)}) {
        Bytes actual = numbered_bytes(), expected = actual;
        std::copy_n(&actual[from], size, &expected[to]);
        weft_memmove(&actual[to], &actual[from], size);
        ASSERT_EQ(actual, expected) << size << " bytes from " << from << " to " << to;
      }
}

TEST(CopyLoops, AGatherJoinsHeaderAndPayloadAndEndsWithItsLastLine) {
  const Bytes source = numbered_bytes();
  for (const std::size_t header : {0, 1, 24, 64})
    for (const std::size_t size : {64, 104, 512, 1001}) {
      Bytes actual{}, expected{};
      weft_gather_nontemporal(actual.data(), &source[2000], header, &source[3], size);
      weft_nontemporal_fence();
      std::copy_n(&source[3], size, std::copy_n(&source[2000], header, expected.data()));
      std::fill_n(&actual[header + size], -(header + size) % 64, 0); // The padding is arbitrary.
      ASSERT_EQ(actual, expected) << header << " + " << size << " bytes";
    }
}

} // namespace
} // namespace weft::host
