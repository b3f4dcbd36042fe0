#include "tools/mpiexec/mapping_flags.hpp"

#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <span>

namespace weft::mpiexec {
namespace {

const std::map<std::string, Level> levels{{"hwthread", Level::hardware_thread},
                                          {"core", Level::core},
                                          {"l1cache", Level::core},
                                          {"l2cache", Level::l2_cache},
                                          {"l3cache", Level::l3_cache},
                                          {"numa", Level::numa_node},
                                          {"socket", Level::socket},
                                          {"package", Level::socket},
                                          {"board", Level::host},
                                          {"machine", Level::host}};

// Returns the whole name of a level, or of one of the other choices.
std::string parse_policy(const std::string &typed, const std::string &other_choices) {
  std::string name = lower_case(typed);
  // Hydra's l1dcache, l1icache, l1ucache and the like all mean the cache of that level here.
  if (name.size() == 8 && name.starts_with('l') && name.ends_with("cache")) name.erase(2, 1);
  if (matches_any(name, {"dist*", "pci*", "gpu*", "ib*", "en*", "eth*", "hfi*"}))
    throw Error(fmt::format("Weft does not place ranks by their distance to a device, as '{}' "
                            "asks; name its CPUs with --cpu-set, or use numa",
                            typed));
  return parse_choice(name, other_choices + " hwthread core l1cache l2cache l3cache numa socket "
                                            "package board machine");
}

// Colons divide the words. So do commas, except within the numbers of a list.
Words words_of(const std::string &value) {
  Words words;
  for (const std::string &piece : split(value, ":"))
    if (lower_case(piece).starts_with("pe-list="))
      words.push_back(piece);
    else
      std::ranges::move(split(piece, ","), std::back_inserter(words));
  if (words.empty()) throw Error("the value is empty");
  return words;
}

void set_cpus(Mapping &mapping, const std::optional<std::string> &list) {
  parse_indices(list.value_or(""));
  mapping.cpu_set = list.value_or("");
}

void apply_modifier(const std::string &word, Options &options) {
  Mapping &mapping = options.mapping;
  if (pmi::parse_integer(word)) {
    mapping.parts_together = parse_count(word);
    return;
  }
  const auto [typed, value] = name_and_value(word);
  const std::string name =
      parse_choice(typed, "pe span oversubscribe nooversubscribe nolocal hwtcpus corecpus file "
                          "pe-list ordered inherit noinherit");
  if (name == "pe") mapping.cpus_per_rank = parse_count(value.value_or(""));
  if (name == "span") mapping.spread = Spread::span;
  if (name.ends_with("oversubscribe")) mapping.oversubscribe = name == "oversubscribe";
  if (name == "nolocal") options.avoids_this_host = true;
  if (name.ends_with("cpus"))
    mapping.cpu = name == "hwtcpus" ? Level::hardware_thread : Level::core;
  if (name == "file") options.rank_list.source = value.value_or("");
  if (name == "pe-list") set_cpus(mapping, value);
  if (name == "ordered") mapping.pinning = Mapping::Pinning::in_order;
  if (name == "inherit")
    throw Error("spawned jobs cannot inherit a mapping; give MPI_Comm_spawn the info key host");
  if (name == "file" && options.rank_list.kind == RankList::Kind::none)
    throw Error("FILE= goes with rankfile or seq");
}

} // namespace

void parse_map_by(const std::string &value, Options &options) {
  const Words words = words_of(value);
  Mapping &mapping = options.mapping;
  std::size_t policy_words = value.starts_with(':') || words[0].find('=') != value.npos ? 0 : 1;
  if (policy_words != 0) {
    const std::string policy = parse_policy(lower_case(words[0]) == "sequential" ? "seq" : words[0],
                                            "slot node ppr seq rankfile");
    const Level level = levels.contains(policy) ? levels.at(policy) : Level::host;
    // The first --map-by keeps the count and the level of an earlier --npersocket, unless it names
    // another part.
    const bool keeps_count = !std::exchange(mapping.has_policy, true) &&
                             (level == Level::host || level == mapping.level);
    if (!keeps_count) mapping.ranks_each = 0;
    if (mapping.ranks_each == 0) mapping.level = level;
    mapping.parts_together = 1;
    mapping.spread = policy == "node" ? Spread::turns : Spread::fill;
    options.rank_list = {};
    if (policy == "seq") options.rank_list.kind = RankList::Kind::sequence;
    if (policy == "rankfile") options.rank_list.kind = RankList::Kind::rank_file;
    if (policy == "ppr") {
      policy_words = 3;
      if (words.size() < policy_words) throw Error("write ppr:N:node, ppr:N:socket or the like");
      mapping.ranks_each = parse_count(words[1]);
      const std::string part = parse_policy(words[2], "node");
      mapping.level = part == "node" ? Level::host : levels.at(part);
    }
  }
  for (const std::string &modifier : std::span(words).subspan(policy_words))
    apply_modifier(modifier, options);
}

void parse_rank_by(const std::string &value, Mapping &mapping) {
  const Words words = words_of(value);
  std::string policy = parse_policy(words[0], "slot node fill span");
  mapping.rank_level.reset();
  if (levels.contains(policy)) mapping.rank_level = levels.at(policy);
  for (const std::string &modifier : std::span(words).subspan(1))
    policy = parse_choice(modifier, "span fill");
  // To fill one part after another is to go through the hardware threads in order.
  if (policy == "fill") mapping.rank_level = Level::hardware_thread;
  mapping.rank_spread = policy == "node"   ? Spread::turns
                        : policy == "span" ? Spread::span
                                           : Spread::fill;
}

void parse_bind_to(const std::string &value, Mapping &mapping) {
  const Words words = words_of(value);
  const std::string policy = parse_policy(words[0], "none rr user cpu-list cpulist");
  const auto modifiers = std::span(words).subspan(1);
  mapping.bind_to.reset();
  mapping.parts_bound = 1;
  if (mapping.pinning != Mapping::Pinning::in_order || policy == "none")
    mapping.pinning = Mapping::Pinning::none;
  if (policy == "none") mapping.bind_to = Level::host;
  if (levels.contains(policy)) mapping.bind_to = levels.at(policy);
  if (policy == "rr") mapping.pinning = Mapping::Pinning::round_robin;
  if (policy == "user") {
    if (modifiers.empty()) throw Error("write user:0+2,1+3 or the like");
    mapping.pinning = Mapping::Pinning::on_each_host;
    mapping.cpu_lists = {modifiers.begin(), modifiers.end()};
    for (const std::string &list : modifiers) parse_indices(list);
    return;
  }
  for (const std::string &modifier : modifiers)
    if (pmi::parse_integer(modifier)) mapping.parts_bound = parse_count(modifier);
    // overload-allowed and if-supported lift refusals that Weft does not make.
    else if (parse_choice(modifier, "ordered overload-allowed if-supported") == "ordered")
      mapping.pinning = Mapping::Pinning::in_order;
}

} // namespace weft::mpiexec
