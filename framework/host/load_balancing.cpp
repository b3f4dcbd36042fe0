#include "framework/host/load_balancing.hpp"

#include "framework/host/local_peers.hpp"
#include "framework/job/hosts.hpp"
#include "framework/progress/progress.hpp"

#include <weft/params.hpp>

#include <sched.h>

#include <vector>

namespace weft::host::load_balancing {
namespace {

const Param<bool> enabled{"mpi_balance_ranks", true,
                          "On a host with more ranks than cores, let a waiting rank move to a CPU "
                          "that has fewer, among those that it may use."};
Counter moves{"mpi_balancing_moves", "How often this rank has moved to a CPU with fewer ranks."};

constexpr std::int64_t review_interval_ns = 2'000'000;
// A rank that has not waited for this long may be computing or asleep. Its load is then unknown, so
// balancing is left to the kernel.
constexpr std::int64_t stale_after_ns = 2'000'000;
// The pause after a move bounds what is lost if the kernel has its reasons, and moves the rank
// back.
constexpr std::int64_t pause_after_move_ns = 20'000'000;
// A slow yield shows a load that the counts of ranks do not.
constexpr std::int64_t pause_after_slow_yield_ns = 200'000'000;

std::int64_t next_review_ns = 0;

// Empty unless every local rank is connected, and has waited a moment ago.
std::vector<int> cpus_of_ranks(std::int64_t now_ns) {
  std::vector<int> cpus;
  for (const weft_peer rank : job::hosts::local_ranks()) {
    const Placement *placement = local_peers::placement_of(rank);
    if (placement == nullptr || now_ns - placement->waited_at_ns > stale_after_ns) return {};
    cpus.push_back(placement->cpu);
  }
  return cpus;
}

// Moves this thread if that is due, by binding it for an instant. Returns whether it has moved.
bool review(std::int64_t now_ns) {
  const std::vector<int> cpus = cpus_of_ranks(now_ns);
  cpu_set_t mask;
  if (cpus.empty() || sched_getaffinity(0, sizeof mask, &mask) != 0) return false;
  std::vector<int> allowed;
  for (int cpu = 0; std::ssize(allowed) < CPU_COUNT(&mask); ++cpu)
    if (CPU_ISSET(cpu, &mask)) allowed.push_back(cpu);
  const std::optional<int> target = better_cpu(cpus, weft_local_index(weft_self()), allowed);
  if (!target) return false;

  cpu_set_t only_target{};
  CPU_SET(*target, &only_target);
  if (sched_setaffinity(0, sizeof only_target, &only_target) != 0) return false;
  sched_setaffinity(0, sizeof mask, &mask); // It holds the target, so the kernel takes it too.
  local_peers::placement_of(weft_self())->cpu = *target;
  moves += 1;
  return true;
}

void on_pause(std::int64_t now_ns, bool yields_are_slow) {
  Placement &own = *local_peers::placement_of(weft_self());
  own.cpu.store(sched_getcpu(), std::memory_order_relaxed);
  own.waited_at_ns.store(now_ns, std::memory_order_relaxed);
  if (yields_are_slow)
    next_review_ns = now_ns + pause_after_slow_yield_ns;
  else if (now_ns >= next_review_ns)
    next_review_ns = now_ns + (review(now_ns) ? pause_after_move_ns : review_interval_ns);
}

} // namespace

void open() {
  if (*enabled && weft_host_is_crowded()) progress::observe_pauses(on_pause);
}

void close() { progress::observe_pauses(nullptr); }

} // namespace weft::host::load_balancing
