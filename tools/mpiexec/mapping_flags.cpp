#include "tools/mpiexec/mapping_flags.hpp"

#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <span>

namespace weft::mpiexec {
namespace {

Level parse_level(const std::string &name, std::string_view other_choices) {
  if (name == "hwthread") return Level::hardware_thread;
  if (name == "core") return Level::core;
  if (name == "l2cache") return Level::l2_cache;
  if (name == "l3cache") return Level::l3_cache;
  if (name == "numa") return Level::numa_node;
  if (name == "socket" || name == "package") return Level::socket;
  throw Error(fmt::format("'{}' is not one of {}, socket, numa, l3cache, l2cache, core, hwthread",
                          name, other_choices));
}

void apply_modifier(const std::string &modifier, Mapping &mapping) {
  if (modifier.starts_with("pe="))
    mapping.cpus_per_rank = parse_count(modifier.substr(3));
  else if (modifier == "oversubscribe" || modifier == "nooversubscribe")
    mapping.oversubscribe = modifier == "oversubscribe";
  else if (modifier == "hwtcpus")
    mapping.cpu = Level::hardware_thread;
  else
    throw Error(
        fmt::format("'{}' is not one of PE=N, OVERSUBSCRIBE, NOOVERSUBSCRIBE, HWTCPUS", modifier));
}

} // namespace

void parse_map_by(const std::string &value, Mapping &mapping) {
  const Words words = split(lower_case(value), ":,");
  if (words.empty()) throw Error("the value is empty");
  std::size_t policy_words = 1;
  if (value.starts_with(':')) {
    policy_words = 0;
  } else if (words[0] == "ppr") {
    policy_words = 3;
    if (words.size() < policy_words) throw Error("write ppr:N:node, ppr:N:socket or the like");
    mapping.ranks_each = parse_count(words[1]);
    mapping.level = words[2] == "node" ? Level::host : parse_level(words[2], "node");
  } else if (words[0] == "node") {
    mapping.hosts_in_turn = true;
  } else if (words[0] != "slot") {
    mapping.level = parse_level(words[0], "slot, node, ppr:N:PART");
  }
  for (const std::string &modifier : std::span(words).subspan(policy_words))
    apply_modifier(modifier, mapping);
}

void parse_bind_to(const std::string &value, Mapping &mapping) {
  const Words words = split(lower_case(value), ":,");
  if (words.empty()) throw Error("the value is empty");
  mapping.bind_to = words[0] == "none" ? Level::host : parse_level(words[0], "none");
  // Both modifiers lift refusals that Weft does not make.
  for (const std::string &modifier : std::span(words).subspan(1))
    if (modifier != "overload-allowed" && modifier != "if-supported")
      throw Error(fmt::format("'{}' is not one of overload-allowed, if-supported", modifier));
}

} // namespace weft::mpiexec
