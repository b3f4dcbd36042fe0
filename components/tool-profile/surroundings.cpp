#include "surroundings.hpp"

#include <weft/peers.h>
#include <weft/tool.h>

#include <unistd.h>

#include <fstream>

namespace weft::profile {
namespace {

// For how long the main thread has been ready to run without a core. Zero if the kernel keeps no
// such statistics.
std::int64_t core_wait_ns() {
  std::int64_t running_ns = 0, waiting_ns = 0;
  std::ifstream("/proc/self/schedstat") >> running_ns >> waiting_ns;
  return waiting_ns;
}

const char *name_of(weft_coll_kind kind) {
  constexpr std::array names{"barrier",        "bcast",     "gather",    "gatherv",
                             "scatter",        "scatterv",  "allgather", "allgatherv",
                             "alltoall",       "alltoallv", "reduce",    "allreduce",
                             "reduce_scatter", "scan",      "exscan",    "neighbours"};
  static_assert(names.size() == WEFT_COLL_NEIGHBOURS + 1);
  return names[kind];
}

void add_counter(void *context, const char *name, const char *help, std::uint64_t value,
                 bool is_peak) {
  Snapshot &snapshot = *static_cast<Snapshot *>(context);
  if (value == 0) return;
  if (std::string_view(name).ends_with("_unexpected_arrivals"))
    snapshot.totals.unexpected_messages += value;
  snapshot.counters.push_back({snapshot.add_text(name), snapshot.add_text(help), is_peak, value});
}

} // namespace

void Surroundings::begin() { core_wait_before_ns_ = core_wait_ns(); }

void Surroundings::count_algorithm(weft_coll_kind kind, const char *component, const char *name) {
  for (Algorithm &known : algorithms_)
    if (known.name == name && known.kind == kind && known.component == component)
      return void(++known.calls);
  algorithms_.push_back({kind, component, name, 1});
}

void Surroundings::add_to(Snapshot &snapshot) const {
  RankTotals &totals = snapshot.totals;
  totals.host = weft_peer_host(weft_self());
  totals.host_name = snapshot.add_text(weft_peer_hostname(weft_self()));
  totals.is_crowded = weft_host_is_crowded();
  const weft_param *single_copy = weft_param_named("btl_sm_single_copy");
  totals.has_single_copy_off = single_copy != nullptr && single_copy->number == 0;
  totals.core_wait_ns = core_wait_ns() - core_wait_before_ns_;
  sched_getaffinity(getpid(), sizeof totals.cpus, &totals.cpus);
  for (const auto &[kind, component, name, calls] : algorithms_)
    snapshot.algorithms.push_back({snapshot.add_text(name_of(kind)), snapshot.add_text(component),
                                   snapshot.add_text(name), calls});
  weft_visit_counters(add_counter, &snapshot);
}

} // namespace weft::profile
