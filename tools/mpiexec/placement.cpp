#include "tools/mpiexec/placement.hpp"

#include "tools/mpiexec/binding.hpp"
#include "tools/mpiexec/host_choice.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

// How many ranks a host gets before it is the next one's turn. Other hosts are taken to be built
// like this one.
int length_of_turn(Spread spread, Level level, const Mapping &mapping) {
  if (spread == Spread::fill) return largest_count;
  return spread == Spread::turns ? 1 : count_parts(mapping, level);
}

// Hands out the slots of some hosts. When all are taken it starts again with those hosts that allow
// more.
class SlotAllocator {
public:
  SlotAllocator(Hosts hosts, const Mapping &mapping)
      : hosts_(std::move(hosts)), turn_(length_of_turn(mapping.spread, mapping.level, mapping)) {
    std::int64_t per_host = mapping.ranks_each;
    if (per_host != 0) per_host *= count_parts(mapping, mapping.level);
    if (mapping.ranks_per_host != 0 && (per_host == 0 || mapping.ranks_per_host < per_host))
      per_host = mapping.ranks_per_host;
    for (Host &host : hosts_) {
      if (per_host > 0) {
        const int limit = host.max_slots == 0 ? largest_count : host.max_slots;
        if (per_host > limit)
          throw Error(
              fmt::format("{} cannot take {} ranks: its limit is {}", host.name, per_host, limit));
        host.slots = static_cast<int>(per_host);
      }
      if (per_host > 0 || !mapping.oversubscribe) host.max_slots = host.slots;
      total_slots_ += host.slots;
    }
    dealt_.resize(hosts_.size());
  }

  std::int64_t total_slots() const { return total_slots_; }

  const std::string &next() {
    for (int attempt = 0; attempt < 2; ++attempt, ++round_, position_ = 0)
      for (std::size_t step = 0; step < hosts_.size(); ++step) {
        const std::size_t index = (position_ + step) % hosts_.size();
        if (!has_room(index)) continue;
        ++dealt_[index];
        ++total_dealt_;
        position_ = dealt_[index] % turn_ == 0 ? index + 1 : index;
        return hosts_[index].name;
      }
    throw Error(fmt::format("the hosts have room for only {} ranks; name more hosts, or lift the "
                            "limit (ranks per host, max_slots or --nooversubscribe)",
                            total_dealt_));
  }

private:
  bool has_room(std::size_t index) const {
    const Host &host = hosts_[index];
    return dealt_[index] < round_ * host.slots &&
           (host.max_slots == 0 || dealt_[index] < host.max_slots);
  }

  Hosts hosts_;
  int turn_;
  std::vector<int> dealt_;
  std::int64_t total_slots_ = 0;
  int total_dealt_ = 0;
  std::int64_t round_ = 1;
  std::size_t position_ = 0;
};

// Reorders the hosts of one program's ranks, as --rank-by asks. Each keeps its number of ranks.
void rank_by(const Mapping &mapping, Words &hosts) {
  if (!mapping.rank_spread) return;
  const int turn =
      length_of_turn(*mapping.rank_spread, mapping.rank_level.value_or(mapping.level), mapping);
  struct Seen {
    std::size_t order;
    int ranks = 0;
  };
  std::map<std::string, Seen> seen;
  std::multimap<std::pair<int, std::size_t>, std::string> by_turn;
  for (std::string &name : hosts) {
    Seen &host = seen.try_emplace(name, Seen{seen.size()}).first->second;
    by_turn.emplace(std::pair(host.ranks++ / turn, host.order), std::move(name));
  }
  hosts.clear();
  for (auto &[when, name] : by_turn) hosts.push_back(std::move(name));
}

int ranks_of(const Program &program, std::int64_t by_default, const Options &options,
             const Placement &so_far) {
  if (program.ranks == 0 && options.programs.size() > 1 && !names_hosts(program))
    throw Error(
        fmt::format("with several programs each needs -n; {} has none", program.command[0]));
  const std::int64_t ranks = program.ranks != 0 ? program.ranks : by_default;
  if (so_far.size() + ranks > largest_count)
    throw Error(fmt::format("a job can have at most {} ranks", largest_count));
  return static_cast<int>(ranks);
}

Placement plan_by_slots(const Options &options) {
  // These hosts serve all programs that name none.
  const Program &first = first_to_name_hosts(options);
  Placement placement;
  SlotAllocator common(choose_hosts(options, first, placement), options.mapping);
  for (const Program &program : options.programs) {
    std::optional<SlotAllocator> own;
    if (&program != &first && names_hosts(program))
      own.emplace(choose_hosts(options, program, placement), options.mapping);
    SlotAllocator &allocator = own ? *own : common;
    Words hosts(ranks_of(program, allocator.total_slots(), options, placement));
    for (std::string &host : hosts) host = allocator.next();
    rank_by(options.mapping, hosts);
    for (const std::string &host : hosts)
      placement.add(static_cast<int>(&program - options.programs.data()), host);
  }
  return placement;
}

Placement plan_by_list(const Options &options) {
  const Words hosts = resolve_hosts(options, options.rank_list.hosts);
  const bool repeats = options.rank_list.kind == RankList::Kind::rank_map;
  Placement placement;
  for (const Program &program : options.programs)
    for (int left = ranks_of(program, std::ssize(hosts), options, placement); left > 0; --left) {
      const std::size_t entry = repeats ? placement.size() % hosts.size() : placement.size();
      if (entry >= hosts.size() || hosts[entry].empty())
        throw Error(fmt::format(
            "{} has no line for rank {}",
            options.rank_list.source.empty() ? "the host file" : options.rank_list.source, entry));
      placement.add(static_cast<int>(&program - options.programs.data()), hosts[entry]);
    }
  return placement;
}

} // namespace

Placement Placement::plan(const Options &options) {
  Placement placement =
      options.rank_list.hosts.empty() ? plan_by_slots(options) : plan_by_list(options);
  if (options.launcher != "fork") return placement;
  Placement here;
  for (const Rank &rank : placement.ranks()) here.add(rank.program, this_hostname());
  return here;
}

void Placement::add(int program, const std::string &host) {
  const auto [place, is_new] = host_numbers_.try_emplace(host, static_cast<int>(hosts_.size()));
  if (is_new) hosts_.push_back({.name = host});
  ranks_.push_back(
      {.program = program, .host = place->second, .local_rank = hosts_[place->second].ranks++});
}

std::vector<Placement::Run> Placement::shortest_cycle() const {
  std::vector<int> hosts(size());
  std::ranges::transform(ranks_, hosts.begin(), &Rank::host);
  std::vector<Run> runs;
  for (std::size_t rank = 0, length = length_of_cycle(hosts); rank < length; ++rank) {
    if (runs.empty() || runs.back().host != ranks_[rank].host)
      runs.push_back({ranks_[rank].host, 0});
    ++runs.back().ranks;
  }
  return runs;
}

bool Placement::is_local() const {
  return std::ranges::all_of(hosts_, [](const UsedHost &host) { return is_this_host(host.name); });
}

} // namespace weft::mpiexec
