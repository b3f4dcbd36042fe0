#include "tools/mpiexec/host_choice.hpp"

#include "tools/mpiexec/allocation.hpp"
#include "tools/mpiexec/binding.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <set>

namespace weft::mpiexec {
namespace {

// A text that is the same for all names of one host.
std::string identity_of(const std::string &name) {
  const std::string host = name.substr(name.rfind('@') + 1);
  return is_this_host(host) ? "" : lower_case(host);
}

int slots_of_this_host(const Mapping &mapping) {
  return std::max(count_parts(mapping, mapping.cpu) / std::max(mapping.cpus_per_rank, 1), 1);
}

// Makes one entry of those that mean the same host.
Hosts merged(Hosts listed, const Mapping &mapping) {
  Hosts hosts;
  std::map<std::string, std::size_t> places;
  std::optional<int> own_slots;
  for (Host &host : listed) {
    // Other hosts are taken to be built like this one.
    if (host.slots == Host::a_slot_for_each_core) {
      if (!own_slots) own_slots = slots_of_this_host(mapping);
      host.slots = host.max_slots == 0 ? *own_slots : std::min(*own_slots, host.max_slots);
    }
    const auto [place, is_new] = places.try_emplace(identity_of(host.name), hosts.size());
    if (is_new) {
      hosts.push_back(host);
      continue;
    }
    Host &first = hosts[place->second];
    if (first.user.empty()) first.user = host.user;
    if (!host.user.empty() && host.user != first.user)
      throw Error(fmt::format("{} is listed for two users, {} and {}; keep one of them", host.name,
                              first.user, host.user));
    first.slots = std::min(first.slots + host.slots, largest_count);
    const bool limited = first.max_slots != 0 && host.max_slots != 0;
    first.max_slots = limited ? std::min(first.max_slots + host.max_slots, largest_count) : 0;
  }
  return hosts;
}

// The hosts that a list's entries can choose from: those of a host file or an allocation.
class HostPool {
public:
  // With `is_exclusive`, a list may name no other hosts.
  HostPool(Hosts hosts, bool is_exclusive, const Mapping &mapping, const Placement &so_far)
      : hosts_(std::move(hosts)), is_exclusive_(is_exclusive), mapping_(mapping) {
    for (const Placement::UsedHost &host : so_far.hosts()) used_.insert(identity_of(host.name));
    for (const Host &host : hosts_) by_identity_[identity_of(host.name)] = &host;
  }

  Hosts select(const Hosts &entries) {
    std::set<std::string> excluded;
    for (const Host &entry : entries) {
      if (entry.kind == Host::Kind::excluded) excluded.insert(identity_of(entry.name));
      if (!entry.name.empty()) used_.insert(identity_of(entry.name));
    }
    for (const Host &entry : entries) add(entry);
    const auto excludes = [](const Host &entry) { return entry.kind == Host::Kind::excluded; };
    if (std::ranges::all_of(entries, excludes)) chosen_ = hosts_;
    std::erase_if(chosen_,
                  [&](const Host &host) { return excluded.contains(identity_of(host.name)); });
    return merged(std::move(chosen_), mapping_);
  }

private:
  void add(const Host &entry) {
    switch (entry.kind) {
    case Host::Kind::named: return add_named(entry);
    case Host::Kind::numbered: return add_numbered(entry);
    case Host::Kind::unused: return add_unused(entry);
    case Host::Kind::excluded: return;
    }
  }

  void add_named(const Host &entry) {
    if (!is_exclusive_) return chosen_.push_back(entry);
    const auto found = by_identity_.find(identity_of(entry.name));
    if (found == by_identity_.end())
      throw Error(fmt::format("--host chooses among the hosts of --hostfile, and {} is not one of "
                              "them",
                              entry.name));
    take(*found->second, entry);
  }

  void add_numbered(const Host &entry) {
    if (std::cmp_greater_equal(entry.number, hosts_.size()))
      throw Error(fmt::format("+n{} is beyond the {} hosts of the host file or allocation; they "
                              "count from 0",
                              entry.number, hosts_.size()));
    take(hosts_[entry.number], entry);
  }

  void add_unused(const Host &entry) {
    int taken = 0;
    for (const Host &host : hosts_) {
      if (entry.number != 0 && taken == entry.number) return;
      if (used_.contains(identity_of(host.name))) continue;
      take(host, entry);
      ++taken;
    }
    if (taken < entry.number)
      throw Error(fmt::format("+e:{} asks for more unused hosts than the {} that the host file or "
                              "allocation has",
                              entry.number, taken));
  }

  // What the entry states replaces what the pool says.
  void take(Host host, const Host &entry) {
    const std::string identity = identity_of(host.name);
    used_.insert(identity);
    if (!taken_.insert(identity).second && !entry.has_stated_slots) return;
    if (entry.has_stated_slots) host.slots = entry.slots;
    if (entry.max_slots != 0) host.max_slots = entry.max_slots;
    if (!entry.user.empty()) host.user = entry.user;
    chosen_.push_back(std::move(host));
  }

  Hosts hosts_;
  bool is_exclusive_;
  const Mapping &mapping_;
  std::map<std::string, const Host *> by_identity_;
  std::set<std::string> used_;  // By an earlier section, or by another entry.
  std::set<std::string> taken_; // Already among `chosen_`.
  Hosts chosen_;
};

Hosts read_files(const Words &paths) {
  Hosts hosts;
  for (const std::string &path : paths)
    std::ranges::move(read_host_file(path), std::back_inserter(hosts));
  return hosts;
}

// The hosts of a job that names none.
Hosts default_hosts(const Options &options) {
  if (options.default_host_file.empty())
    if (Hosts hosts = allocated_hosts(options.batch_system); !hosts.empty())
      return merged(std::move(hosts), options.mapping);
  std::string file = options.default_host_file;
  if (file.empty()) file = options.fallback_host_file;
  if (file.empty()) file = environment_value("HYDRA_HOST_FILE");
  if (!file.empty()) return HostPool({}, false, options.mapping, {}).select(read_host_file(file));
  const bool slots_matter =
      !options.mapping.oversubscribe || options.displays.allocation ||
      std::ranges::any_of(options.programs, [](const Program &each) { return each.ranks == 0; });
  // The slots are counted only if they matter, since looking at the hardware takes milliseconds.
  return {
      {.name = this_hostname(), .slots = slots_matter ? slots_of_this_host(options.mapping) : 1}};
}

// Chooses among the default hosts, which it looks up only if an entry refers to them.
Hosts select_from_default(const Hosts &entries, const Options &options, const Placement &so_far) {
  const bool refers = entries.empty() || std::ranges::any_of(entries, [](const Host &entry) {
                        return entry.kind != Host::Kind::named;
                      });
  return HostPool(refers ? default_hosts(options) : Hosts(), false, options.mapping, so_far)
      .select(entries);
}

// The chosen hosts, each as often as it is listed and with those slots.
Hosts in_order_of_files(const Hosts &chosen, const Hosts &listed) {
  std::map<std::string, const Host *> by_identity;
  for (const Host &host : chosen) by_identity[identity_of(host.name)] = &host;
  Hosts entries;
  for (const Host &entry : listed) {
    // Hydra has none of these forms.
    if (entry.kind != Host::Kind::named || entry.slots < 0 || entry.max_slots != 0) return chosen;
    const auto host = by_identity.find(identity_of(entry.name));
    if (host != by_identity.end() && entry.slots > 0)
      entries.push_back({.name = host->second->name, .slots = entry.slots});
  }
  return entries;
}

} // namespace

bool names_hosts(const Program &program) {
  return !program.host_lists.empty() || !program.host_files.empty();
}

const Program &first_to_name_hosts(const Options &options) {
  return options.section_file.empty() ? options.programs.front() : options.beside_file;
}

Hosts choose_hosts(const Options &options, const Program &program, const Placement &so_far) {
  Hosts listed;
  for (const std::string &list : program.host_lists)
    in_context("--host",
               [&] { std::ranges::move(parse_host_list(list), std::back_inserter(listed)); });
  const bool has_files = !program.host_files.empty();
  const Hosts filed = read_files(program.host_files);
  Hosts hosts = select_from_default(has_files ? filed : listed, options, so_far);
  if (has_files && !listed.empty())
    hosts = HostPool(std::move(hosts), true, options.mapping, so_far).select(listed);

  std::erase_if(hosts, [&](const Host &host) {
    return host.slots == 0 || (options.avoids_this_host && is_this_host(host.name));
  });
  if (hosts.empty())
    throw Error("no host has a slot: all that are listed are excluded, or have 0 slots");
  std::ranges::stable_sort(hosts, {},
                           [&](const Host &host) { return host.slots * options.host_order; });
  for (Host &host : hosts)
    if (!host.user.empty() && !(is_this_host(host.name) && is_this_user(host.user)))
      host.name = host.user + '@' + host.name;
  const Mapping &mapping = options.mapping;
  const bool slots_count = mapping.ranks_per_host == 0 && mapping.ranks_each == 0;
  if (program.keeps_order_of_files && listed.empty() && slots_count && options.host_order == 0)
    return in_order_of_files(hosts, filed);
  return hosts;
}

Words resolve_hosts(const Options &options, Words entries) {
  const Hosts known = choose_hosts(options, first_to_name_hosts(options), {});
  std::map<std::string, std::string> by_identity, by_entry{{"", ""}};
  for (const Host &host : known) by_identity[identity_of(host.name)] = host.name;
  const auto resolve = [&](const std::string &entry) {
    if (entry.find('@') != std::string::npos) by_identity[identity_of(entry)] = entry;
    if (!entry.starts_with('+'))
      return by_identity.try_emplace(identity_of(entry), entry).first->second;
    const std::size_t number = parse_index(entry.substr(2));
    if (number < known.size()) return known[number].name;
    throw Error(
        fmt::format("{} is beyond the job's {} hosts; they count from 0", entry, known.size()));
  };
  for (std::string &entry : entries) {
    if (!by_entry.contains(entry)) by_entry[entry] = resolve(entry);
    entry = by_entry[entry];
  }
  return entries;
}

} // namespace weft::mpiexec
