#include "tools/mpiexec/text.hpp"

#include "framework/base/params/value.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {

int parse_index(std::string_view text) {
  const int index = pmi::parse_integer(text).value_or(-1);
  if (index < 0 || index >= largest_count)
    throw Error(
        fmt::format("'{}' is not a number from 0 to {}", params::excerpt(text), largest_count - 1));
  return index;
}

std::vector<int> parse_indices(std::string_view text) {
  constexpr std::size_t most_cpus = 1 << 16;
  std::vector<int> indices;
  for (const std::string &range : params::split(text, ",+")) {
    const int first = parse_index(params::trim(range.substr(0, range.find('-', 1))));
    const int last = parse_index(params::trim(range.substr(range.find('-', 1) + 1)));
    if (last < first || indices.size() + (last - first) >= most_cpus)
      throw Error(fmt::format("'{}' is not a range of at most {} CPUs", range, most_cpus));
    for (int index = first; index <= last; ++index) indices.push_back(index);
  }
  if (indices.empty()) throw Error("a list such as 0,2,4-7 is missing");
  return indices;
}

bool parse_switch(std::string_view text) {
  const params::Domain booleans({.type = WEFT_PARAM_BOOL, .maximum = 1});
  if (const std::optional<params::Value> value = booleans.parse(text)) return value->number != 0;
  if (const std::optional<int> number = pmi::parse_integer(text)) return *number != 0;
  throw Error(fmt::format("'{}' is neither true nor false", params::excerpt(text)));
}

std::string parse_choice(std::string_view typed, std::string_view choices) {
  const std::string start = lower_case(typed);
  const Words all = split(choices, " ");
  Words fitting;
  for (const std::string &choice : all) {
    if (choice == start) return choice;
    if (!start.empty() && choice.starts_with(start)) fitting.push_back(choice);
  }
  if (fitting.size() == 1) return fitting.front();
  throw Error(fmt::format("'{}' {} {}", params::excerpt(typed),
                          fitting.empty() ? "is not one of" : "could be any of",
                          join(fitting.empty() ? all : fitting, ", ")));
}

std::pair<std::string, std::optional<std::string>> name_and_value(std::string_view text) {
  const std::size_t end = text.find('=');
  if (end == std::string::npos) return {std::string(text), std::nullopt};
  return {std::string(params::trim(text.substr(0, end))),
          std::string(params::trim(text.substr(end + 1)))};
}

bool matches_any(std::string_view name, const Words &patterns) {
  return std::ranges::any_of(patterns, [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

} // namespace weft::mpiexec
