// The facts about a processor from which the traits of <weft/host.h> follow.
#pragma once

#include <weft/host.h>

#include <string>

#pragma GCC visibility push(default)
namespace weft::host {

// The counts are of hardware threads. Whatever the kernel does not tell is zero.
struct Topology {
  std::size_t shared_cache_bytes = 0; // Of one level-3 cache.
  int threads_per_cache = 0;
  int threads_per_package = 0;
};

struct Instructions {
  bool avx2 = false;
  bool cldemote = false;
  bool rep_movsb = false;
  int family = 0; // As CPUID gives it.
  bool avx512 = false;
};

// Reads a CPU's folder in sysfs, which is also hwloc's source. This opens four files, whereas
// loading hwloc and a whole topology would slow the start of every rank.
Topology read_topology(const std::string &cpu_folder = "/sys/devices/system/cpu/cpu0");

Instructions read_instructions();

// The traits that hold where no parameter overrides them.
weft_traits derive_traits(const Topology &topology, const Instructions &instructions);

} // namespace weft::host
#pragma GCC visibility pop
