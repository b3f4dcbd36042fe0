#include "tools/mpiexec/binding.hpp"

#include "tools/mpiexec/rank_list.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

using Pinning = Mapping::Pinning;

const char *noun_for_cpu(const Mapping &mapping) {
  return mapping.cpu == Level::core ? "core" : "hardware thread";
}

// The parts with these numbers, or all if there are none.
std::vector<Cpus> pick(const std::vector<Cpus> &parts, const std::vector<int> &numbers,
                       const char *noun) {
  std::vector<Cpus> picked;
  for (const int number : numbers) {
    if (std::cmp_greater_equal(number, parts.size()))
      throw Error(fmt::format("there is no {} {} to bind to: those that the job may use on {} "
                              "count from 0 to {}",
                              noun, number, this_hostname(), parts.size() - 1));
    picked.push_back(parts[number]);
  }
  return numbers.empty() ? parts : picked;
}

// The CPUs of --cpu-set, in the order written.
std::vector<Cpus> listed_cpus(const Topology &topology, const Mapping &mapping) {
  return pick(topology.parts(mapping.cpu), parse_indices(mapping.cpu_set), noun_for_cpu(mapping));
}

Topology usable_topology(const Mapping &mapping) {
  Topology topology;
  if (!mapping.cpu_set.empty()) topology.restrict_to(united(listed_cpus(topology, mapping)));
  return topology;
}

// ---- Ranks whose CPUs are named ----

// Ranks that take the CPUs of --cpu-set in order need the whole host's topology, since the set's
// numbers count in that.
Topology topology_for_pinning(const Mapping &mapping) {
  return mapping.pinning == Pinning::in_order ? Topology() : usable_topology(mapping);
}

Cpus cpus_of_slots(const Topology &topology, const Mapping &mapping, const std::string &slots) {
  std::vector<Cpus> found;
  for (const Slot &slot : parse_slots(slots))
    for (const Cpus &whole : slot.sockets
                                 ? pick(topology.parts(Level::socket), *slot.sockets, "socket")
                                 : topology.parts(Level::host))
      found.push_back(
          united(pick(topology.parts(mapping.cpu, whole), slot.cpus, noun_for_cpu(mapping))));
  return united(found);
}

Cpus pin(const Topology &topology, const Mapping &mapping, std::size_t rank,
         std::size_t local_rank) {
  const Words &lists = mapping.cpu_lists;
  const Cpus all = topology.all();
  if (mapping.pinning == Pinning::round_robin) return {all[local_rank % all.size()]};
  if (mapping.pinning == Pinning::of_each_rank)
    return cpus_of_slots(topology, mapping, lists[rank % lists.size()]);
  if (mapping.pinning == Pinning::in_order) {
    const std::vector<Cpus> cpus = listed_cpus(topology, mapping);
    if (local_rank < cpus.size()) return cpus[local_rank];
    throw Error(fmt::format("{} has more ranks than the {} CPUs that they are to take in order",
                            this_hostname(), cpus.size()));
  }
  if (local_rank >= lists.size()) return {}; // Hydra does not bind ranks beyond the list either.
  Cpus cpus = united({parse_indices(lists[local_rank])});
  if (!std::ranges::includes(all, cpus))
    throw Error(fmt::format("cannot bind to {}: on {} the job may use {}", describe_cpus(cpus),
                            this_hostname(), describe_cpus(all)));
  return cpus;
}

// ---- Ranks that are mapped to parts of the host ----

// Gives each rank its number of CPUs, in order, and widens them to the parts that it is bound to.
std::vector<Cpus> allot(const Topology &topology, const Cpus &domain, std::size_t ranks,
                        const Mapping &mapping) {
  const Level bind_to = mapping.bind_to.value_or(mapping.cpu);
  const bool by_parts = mapping.parts_bound > 1;
  const std::vector<Cpus> cpus =
      topology.parts(by_parts ? bind_to : std::min(mapping.cpu, bind_to), domain);
  if (ranks * mapping.cpus_per_rank > cpus.size())
    throw Error(fmt::format("PE={} for {} ranks needs {} CPUs, and there are {}",
                            mapping.cpus_per_rank, ranks, ranks * mapping.cpus_per_rank,
                            cpus.size()));
  const std::size_t width =
      std::min<std::size_t>(std::max(mapping.cpus_per_rank, mapping.parts_bound), cpus.size());
  std::vector<Cpus> shares;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    std::vector<Cpus> taken;
    for (std::size_t i = rank * width; i < (rank + 1) * width; ++i)
      taken.push_back(cpus[i % cpus.size()]);
    shares.push_back(united(topology.parts(bind_to, united(taken))));
  }
  return shares;
}

// The CPUs of the ranks that were mapped to one part of the host.
std::vector<Cpus> share_out(const Topology &topology, const Cpus &domain, std::size_t ranks,
                            const Mapping &mapping) {
  if (mapping.bind_to || mapping.cpus_per_rank != 0) return allot(topology, domain, ranks, mapping);
  // As under Open MPI, a set of CPUs with no other word on binding is for the ranks to share.
  const bool are_shared = !mapping.cpu_set.empty() && mapping.level == Level::host;
  return ranks <= domain.size() && !are_shared ? topology.divide(domain, ranks)
                                               : std::vector<Cpus>(ranks, domain);
}

// The parts of the host that take the ranks in turn.
std::vector<Cpus> domains_of(const Topology &topology, const Mapping &mapping) {
  // Ranks that are bound to one socket or the like, and not mapped otherwise, take those in turn.
  const bool mapped =
      mapping.level != Level::host || mapping.cpus_per_rank != 0 || mapping.parts_bound > 1;
  const Level level = mapped ? mapping.level : mapping.bind_to.value_or(Level::host);
  // With several CPUs for each rank, a core is too small to be a domain.
  if (mapping.cpus_per_rank != 0 && level <= mapping.cpu) return {topology.all()};

  const std::vector<Cpus> parts = topology.parts(level);
  std::vector<Cpus> domains;
  for (std::size_t index = 0; index < parts.size(); ++index)
    if (index % mapping.parts_together == 0)
      domains.push_back(parts[index]);
    else
      domains.back() = united({domains.back(), parts[index]});
  return domains;
}

// Renumbers the ranks: the parts of the level take turns, and each gives its ranks in the order in
// which they were mapped. Parts of up to a core give all of theirs at once.
void rank_by(const Topology &topology, Level level, std::vector<Cpus> &plan) {
  const std::vector<Cpus> parts = topology.parts(level);
  std::vector<int> given(parts.size());
  std::multimap<std::pair<int, std::size_t>, Cpus> by_turn;
  for (Cpus &cpus : plan) {
    const auto holds_it = [&](const Cpus &part) { return std::ranges::count(part, cpus[0]) != 0; };
    const std::size_t part = std::ranges::find_if(parts, holds_it) - parts.begin();
    const int round = level <= Level::core || part == parts.size() ? 0 : given[part]++;
    by_turn.emplace(std::pair(round, part), std::move(cpus));
  }
  plan.clear();
  for (auto &[turn, cpus] : by_turn) plan.push_back(std::move(cpus));
}

std::vector<Cpus> plan_with_topology(const Mapping &mapping, std::size_t ranks) {
  const Topology topology = usable_topology(mapping);
  if (mapping.bind_to == Level::host) return std::vector<Cpus>(ranks, topology.all());
  const std::vector<Cpus> domains = domains_of(topology, mapping);
  const std::size_t run = mapping.level == Level::host ? 1 : std::max(mapping.ranks_each, 1);
  std::vector<std::vector<std::size_t>> members(domains.size());
  for (std::size_t rank = 0; rank < ranks; ++rank)
    members[rank / run % domains.size()].push_back(rank);

  std::vector<Cpus> plan(ranks);
  for (std::size_t domain = 0; domain < domains.size() && !members[domain].empty(); ++domain) {
    const std::vector<Cpus> shares =
        share_out(topology, domains[domain], members[domain].size(), mapping);
    for (std::size_t i = 0; i < shares.size(); ++i) plan[members[domain][i]] = shares[i];
  }
  if (mapping.rank_level || mapping.rank_spread == Spread::span)
    rank_by(topology, mapping.rank_level.value_or(mapping.level), plan);
  return plan;
}

std::vector<Cpus> plan_by_mapping(const Mapping &mapping, std::size_t ranks) {
  if (!mapping.cpu_set.empty()) return plan_with_topology(mapping, ranks);
  if (mapping.bind_to == Level::host) return std::vector<Cpus>(ranks);
  if (!mapping.bind_to && mapping.cpus_per_rank == 0) {
    // The common cases need no look at the hardware, which takes milliseconds.
    const Cpus cpus = inherited_cpus();
    const bool anywhere = mapping.level == Level::host;
    if (ranks > cpus.size() || (anywhere && ranks == 1)) return std::vector<Cpus>(ranks);
    if (anywhere && cpus.size() == 2) return {{cpus[0]}, {cpus[1]}};
  }
  return plan_with_topology(mapping, ranks);
}

} // namespace

std::vector<Cpus> plan_binding(const Mapping &mapping, int ranks) {
  if (mapping.pinning == Pinning::none) return plan_by_mapping(mapping, ranks);
  const Topology topology = topology_for_pinning(mapping);
  std::vector<Cpus> plan(ranks);
  for (int rank = 0; rank < ranks; ++rank) plan[rank] = pin(topology, mapping, rank, rank);
  return plan;
}

Cpus plan_binding(const Mapping &mapping, const Placement &placement, int rank) {
  const int local_rank = placement.ranks()[rank].local_rank;
  if (mapping.pinning != Pinning::none)
    return pin(topology_for_pinning(mapping), mapping, rank, local_rank);
  return plan_by_mapping(mapping, placement.host_of(rank).ranks)[local_rank];
}

std::vector<Cpus> usable_parts(const Mapping &mapping, Level level) {
  return usable_topology(mapping).parts(level);
}

int count_parts(const Mapping &mapping, Level level) {
  return level == Level::host ? 1 : static_cast<int>(usable_parts(mapping, level).size());
}

std::string describe_cpus(const Cpus &cpus) {
  Words ranges;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cpus[first])
                                   : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return fmt::format("CPU{} {}", cpus.size() == 1 ? "" : "s", join(ranges, ","));
}

std::string describe_binding(const Cpus &cpus) {
  return cpus.empty() ? "not bound" : "bound to " + describe_cpus(cpus);
}

} // namespace weft::mpiexec
