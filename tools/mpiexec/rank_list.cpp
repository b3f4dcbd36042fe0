#include "tools/mpiexec/rank_list.hpp"

#include "tools/mpiexec/hosts.hpp"
#include "tools/mpiexec/text.hpp"
#include "tools/mpiexec/text_file.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

std::vector<int> numbers_or_all(const std::string &text) {
  return text == "*" ? std::vector<int>() : parse_indices(text);
}

std::string as_listed(const Host &host) {
  if (host.kind == Host::Kind::numbered) return fmt::format("+n{}", host.number);
  if (host.kind != Host::Kind::named)
    throw Error("each rank needs one host, by its name or as +nNUMBER");
  return host.user.empty() ? host.name : host.user + '@' + host.name;
}

// The host and the slots of each rank.
using Places = std::map<std::size_t, std::pair<std::string, std::string>>;

// rank NUMBER=HOST slot=SLOTS
void add_line(Places &places, const std::string &line) {
  const std::string lower = lower_case(line);
  const std::size_t equals = line.find('=');
  const std::size_t second_equals = line.find('=', equals + 1);
  const std::size_t slot_word = lower.rfind(" slot", second_equals);
  if (!lower.starts_with("rank") || second_equals == line.npos || slot_word == line.npos ||
      slot_word < equals)
    throw Error(fmt::format("'{}' is not 'rank N=HOST slot=CPUS'", params::excerpt(line)));
  const std::size_t rank = parse_index(params::trim(line.substr(4, equals - 4)));
  const Hosts hosts = parse_host_list(line.substr(equals + 1, slot_word - equals - 1));
  if (hosts.size() != 1) throw Error(fmt::format("rank {} is given several hosts", rank));
  const std::string slots(params::trim(line.substr(second_equals + 1)));
  parse_slots(slots);

  if (!places.try_emplace(rank, as_listed(hosts.front()), slots).second)
    throw Error(fmt::format("rank {} is listed twice", rank));
}

ListedRanks read_rank_file(const std::string &path) {
  if (path.empty()) throw Error("--map-by rankfile needs its file: write rankfile:FILE=PATH");
  Places places;
  for_each_line(path, "rank file", [&](const std::string &line, const std::string &) {
    if (const std::string text = without_comment(line.substr(0, line.find('#'))); !text.empty())
      add_line(places, text);
  });
  if (places.empty()) throw Error(fmt::format("the rank file {} names no rank", path));
  ListedRanks listed;
  for (const auto &[rank, place] : places) {
    const bool is_next = rank == listed.hosts.size();
    listed.hosts.push_back(is_next ? place.first : "");
    if (!is_next) break; // No job can reach past a rank that has no line.
    listed.slots.push_back(place.second);
  }
  return listed;
}

// One rank for each entry of the host files, whatever its slots.
ListedRanks read_sequence(const Options &options) {
  const Program &first = options.programs.front();
  Words files = first.host_files.empty() ? options.beside_file.host_files : first.host_files;
  if (!options.rank_list.source.empty()) files = {options.rank_list.source};
  if (files.empty() && !options.default_host_file.empty()) files = {options.default_host_file};
  if (files.empty()) throw Error("--map-by seq needs a --hostfile, or seq:FILE=PATH");
  ListedRanks listed;
  for (const std::string &file : files)
    for (const Host &host : read_host_file(file))
      in_context(file, [&] { listed.hosts.push_back(as_listed(host)); });
  return listed;
}

// Such as "(vector,(0,2,4))": from host 0 on, two hosts get four ranks each.
ListedRanks read_rank_map(const std::string &map) {
  constexpr std::size_t most_ranks = 1 << 20;
  const Words words = split(map, "(), ");
  if (words.size() < 4 || words.size() % 3 != 1 || words.front() != "vector")
    throw Error(fmt::format("-rankmap: '{}' is not (vector,(FIRST,HOSTS,RANKS),...)", map));
  ListedRanks listed;
  for (std::size_t at = 1; at < words.size(); at += 3) {
    const int first = parse_index(words[at]);
    const std::size_t hosts = parse_count(words[at + 1]), ranks = parse_count(words[at + 2]);
    if (listed.hosts.size() + hosts * ranks > most_ranks)
      throw Error(fmt::format("-rankmap: the blocks hold over {} ranks", most_ranks));
    for (std::size_t host = first; host < first + hosts; ++host)
      listed.hosts.insert(listed.hosts.end(), ranks, fmt::format("+n{}", host));
  }
  return listed;
}

} // namespace

std::vector<Slot> parse_slots(const std::string &text) {
  std::vector<Slot> slots;
  for (const std::string &group : params::split(text, ";")) {
    std::optional<std::vector<int>> sockets; // They hold until the next are named.
    for (const std::string &item : params::split(group, ",")) {
      const std::size_t colon = item.find(':');
      if (colon != item.npos)
        sockets = numbers_or_all(std::string(params::trim(item.substr(0, colon))));
      slots.push_back({sockets, numbers_or_all(std::string(params::trim(item.substr(colon + 1))))});
    }
  }
  if (slots.empty()) throw Error("the CPUs are missing after slot=");
  return slots;
}

ListedRanks read_rank_list(const Options &options) {
  switch (options.rank_list.kind) {
  case RankList::Kind::rank_file: return read_rank_file(options.rank_list.source);
  case RankList::Kind::sequence: return read_sequence(options);
  case RankList::Kind::rank_map: return read_rank_map(options.rank_list.source);
  case RankList::Kind::none: break;
  }
  return {};
}

} // namespace weft::mpiexec
