#include "tools/mpiexec/topology.hpp"

#include <fmt/core.h>
#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <set>

namespace weft::mpiexec {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, Deleter<hwloc_bitmap_free>>;

Cpus cpus_in(hwloc_const_bitmap_t bitmap) {
  Cpus cpus;
  for (int cpu = hwloc_bitmap_first(bitmap); cpu >= 0; cpu = hwloc_bitmap_next(bitmap, cpu))
    cpus.push_back(cpu);
  return cpus;
}

Bitmap bitmap_of(const Cpus &cpus) {
  Bitmap bitmap(hwloc_bitmap_alloc());
  for (const int cpu : cpus) hwloc_bitmap_set(bitmap.get(), cpu);
  return bitmap;
}

hwloc_obj_type_t hwloc_type(Level level) {
  switch (level) {
  case Level::hardware_thread: return HWLOC_OBJ_PU;
  case Level::core: return HWLOC_OBJ_CORE;
  case Level::l2_cache: return HWLOC_OBJ_L2CACHE;
  case Level::l3_cache: return HWLOC_OBJ_L3CACHE;
  case Level::numa_node: return HWLOC_OBJ_NUMANODE;
  case Level::socket: return HWLOC_OBJ_PACKAGE;
  case Level::host: break;
  }
  return HWLOC_OBJ_MACHINE;
}

} // namespace

Cpus inherited_cpus() {
  std::array<cpu_set_t, 8> mask{};
  checked(sched_getaffinity(0, sizeof mask, mask.data()), "read the CPU mask");
  Cpus cpus;
  for (std::size_t cpu = 0; cpu < sizeof mask * CHAR_BIT; ++cpu)
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  return cpus;
}

Cpus united(const std::vector<Cpus> &sets) {
  std::set<int> all;
  for (const Cpus &cpus : sets) all.insert(cpus.begin(), cpus.end());
  return {all.begin(), all.end()};
}

Topology::Topology() : topology_(nullptr, hwloc_topology_destroy) {
  // Plugins look for devices, which binding has no use for, and take long to load.
  const bool hides_plugins = std::getenv("HWLOC_PLUGINS_PATH") == nullptr;
  if (hides_plugins) setenv("HWLOC_PLUGINS_PATH", "", 1);
  hwloc_topology_t topology = nullptr;
  checked(hwloc_topology_init(&topology), "start hwloc");
  topology_.reset(topology);
  if (hides_plugins) unsetenv("HWLOC_PLUGINS_PATH");

  // The x86 component visits every CPU, to learn what Linux has already said.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
  checked(hwloc_topology_load(topology), "discover the hardware (--bind-to none avoids it)");
  const Bitmap inherited(hwloc_bitmap_alloc());
  checked(hwloc_get_cpubind(topology, inherited.get(), HWLOC_CPUBIND_THREAD), "read the CPU mask");
  restrict_to(cpus_in(inherited.get()));
}

void Topology::restrict_to(const Cpus &cpus) {
  checked(hwloc_topology_restrict(topology_.get(), bitmap_of(cpus).get(),
                                  HWLOC_RESTRICT_FLAG_REMOVE_CPULESS),
          "apply the CPU mask");
}

std::vector<Cpus> Topology::parts(Level level) const {
  return parts(level, cpus_in(hwloc_get_root_obj(topology_.get())->cpuset));
}

std::vector<Cpus> Topology::parts(Level level, const Cpus &whole) const {
  std::vector<Cpus> found;
  // NUMA nodes of high-bandwidth or expansion memory have the CPUs of the nodes beside them, so a
  // CPU counts only for the first part that has it.
  const Bitmap unclaimed = bitmap_of(whole);
  hwloc_obj_t part = nullptr;
  while ((part = hwloc_get_next_obj_by_type(topology_.get(), hwloc_type(level), part)) != nullptr) {
    if (hwloc_bitmap_intersects(part->cpuset, unclaimed.get()) == 0) continue;
    hwloc_bitmap_andnot(unclaimed.get(), unclaimed.get(), part->cpuset);
    found.push_back(cpus_in(part->cpuset));
  }
  if (found.empty())
    throw Error(fmt::format("this host has no {} to map or bind to",
                            hwloc_obj_type_string(hwloc_type(level))));
  return found;
}

std::vector<Cpus> Topology::divide(const Cpus &whole, std::size_t shares) const {
  std::vector<hwloc_obj_t> roots(whole.size());
  roots.resize(hwloc_get_largest_objs_inside_cpuset(topology_.get(), bitmap_of(whole).get(),
                                                    roots.data(), static_cast<int>(roots.size())));
  std::vector<hwloc_bitmap_t> bitmaps(shares);
  hwloc_distrib(topology_.get(), roots.data(), roots.size(), bitmaps.data(), shares, INT_MAX, 0);
  std::vector<Cpus> divided;
  divided.reserve(shares);
  for (hwloc_bitmap_t bitmap : bitmaps) divided.push_back(cpus_in(Bitmap(bitmap).get()));
  return divided;
}

} // namespace weft::mpiexec
