#include "tools/mpiexec/placement.hpp"

#include "tools/mpiexec/binding.hpp"
#include "tools/mpiexec/host_choice.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

// Hands out the slots of some hosts. When all are taken it starts again with those hosts that allow
// more.
class SlotAllocator {
public:
  SlotAllocator(Hosts hosts, const Mapping &mapping)
      : hosts_(std::move(hosts)), in_turn_(mapping.hosts_in_turn) {
    // Other hosts are taken to be built like this one.
    const std::int64_t per_host =
        mapping.ranks_each == 0 ? 0 : std::int64_t{mapping.ranks_each} * count_parts(mapping.level);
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
        position_ = in_turn_ ? index + 1 : index;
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
  bool in_turn_;
  std::vector<int> dealt_;
  std::int64_t total_slots_ = 0;
  int total_dealt_ = 0;
  std::int64_t round_ = 1;
  std::size_t position_ = 0;
};

} // namespace

Placement Placement::plan(const Options &options) {
  const Program &first = options.programs.front();
  // The first program's hosts serve all programs that name none.
  Placement placement;
  SlotAllocator common(choose_hosts(options, first, placement), options.mapping);
  for (const Program &program : options.programs) {
    std::optional<SlotAllocator> own;
    if (&program != &first && names_hosts(program))
      own.emplace(choose_hosts(options, program, placement), options.mapping);
    if (program.ranks == 0 && options.programs.size() > 1 && !names_hosts(program))
      throw Error(
          fmt::format("with several programs each needs -n; {} has none", program.command[0]));
    SlotAllocator &allocator = own ? *own : common;
    const std::int64_t ranks = program.ranks != 0 ? program.ranks : allocator.total_slots();
    if (placement.size() + ranks > largest_count)
      throw Error(fmt::format("a job can have at most {} ranks", largest_count));
    for (int i = 0; i < ranks; ++i)
      placement.add(static_cast<int>(&program - &first), allocator.next());
  }
  return placement;
}

void Placement::add(int program, const std::string &host) {
  const auto [place, is_new] = host_numbers_.try_emplace(host, static_cast<int>(hosts_.size()));
  if (is_new) hosts_.push_back({.name = host});
  ranks_.push_back(
      {.program = program, .host = place->second, .local_rank = hosts_[place->second].ranks++});
}

// The shortest cycle is what is left without the longest end that repeats the start. Knuth, Morris
// and Pratt's table finds that in linear time.
std::vector<Placement::Run> Placement::shortest_cycle() const {
  std::vector<int> repeated(size()); // For each rank: how much of the start ends there again.
  for (int rank = 1, length = 0; rank < size(); ++rank) {
    while (length > 0 && ranks_[length].host != ranks_[rank].host) length = repeated[length - 1];
    if (ranks_[length].host == ranks_[rank].host) ++length;
    repeated[rank] = length;
  }
  std::vector<Run> runs;
  for (int rank = 0; rank < size() - repeated.back(); ++rank) {
    if (runs.empty() || runs.back().host != ranks_[rank].host)
      runs.push_back({ranks_[rank].host, 0});
    ++runs.back().ranks;
  }
  return runs;
}

bool Placement::is_local() const {
  return std::all_of(hosts_.begin(), hosts_.end(),
                     [](const UsedHost &host) { return is_this_host(host.name); });
}

} // namespace weft::mpiexec
