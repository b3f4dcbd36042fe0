// Evens out the ranks of a crowded host over its CPUs.
//
// Ranks that wait for each other take turns on their CPUs, so each step of the job lasts as long as
// one round of the fullest CPU. Linux is slow to mend that: it moves no thread that has run in the
// last half millisecond, and these all have. So a waiting rank moves itself, and stays unbound.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

namespace weft::host::load_balancing {

// What a rank shows the others of its host.
struct alignas(128) Placement {
  std::atomic<std::int32_t> cpu;
  std::atomic<std::int64_t> waited_at_ns; // When it was last in a wait there, or zero.
};

// The CPU to which the rank at `own_index` should move, if any. `cpus` has each local rank's. Only
// the last rank of a CPU ever moves, so that several do not act on the same count.
inline std::optional<int> better_cpu(std::span<const int> cpus, std::size_t own_index,
                                     std::span<const int> allowed) {
  const auto load = [cpus](int cpu) { return std::ranges::count(cpus, cpu); };
  const int own = cpus[own_index];
  if (allowed.empty() || std::ranges::count(cpus.subspan(own_index), own) != 1) return std::nullopt;
  const int lightest = std::ranges::min(allowed, {}, load);
  return load(lightest) + 2 <= load(own) ? std::optional(lightest) : std::nullopt;
}

// Starts, if the host is crowded. Call it once local_peers is open.
void open();
void close();

} // namespace weft::host::load_balancing
