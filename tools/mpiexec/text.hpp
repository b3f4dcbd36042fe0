// Small pieces of reading and writing text.
#pragma once

#include "framework/base/params/text.hpp"
#include "launch/pmi_wire.hpp"
#include "tools/mpiexec/system.hpp"

#include <algorithm>
#include <cctype>
#include <chrono>

namespace weft::mpiexec {

using params::join;
using params::lower_case;

// The pieces between any of the separators, without the empty ones. Unlike params::split(), it does
// not trim them.
inline Words split(std::string_view text, std::string_view separators) {
  Words pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

inline void append(Words &words, const Words &more) {
  words.insert(words.end(), more.begin(), more.end());
}

// Far above any real job, and low enough that sums of counts stay in range.
constexpr int largest_count = 1 << 24;

// A number of ranks, slots or CPUs.
inline int parse_count(std::string_view text) {
  const int count = pmi::parse_integer(text).value_or(0);
  if (count < 1 || count > largest_count)
    throw Error("'" + std::string(text) + "' is not a number from 1 to " +
                std::to_string(largest_count));
  return count;
}

// A number that counts from 0.
int parse_index(std::string_view text);

// Such as "0,2,4-7", or Hydra's "0+2". They stay in the order written.
std::vector<int> parse_indices(std::string_view text);

bool parse_switch(std::string_view text);

// Returns the one of the choices, which stand between blanks, that the text is or begins, in any
// case.
std::string parse_choice(std::string_view typed, std::string_view choices);

// Takes "NAME=VALUE" or "NAME" apart.
std::pair<std::string, std::optional<std::string>> name_and_value(std::string_view text);

// A pattern is a name, or the start of one and then "*".
bool matches_any(std::string_view name, const Words &patterns);

inline std::string timeout_in_words(std::chrono::seconds limit) {
  return "the job has run out of time, after " + std::to_string(limit.count()) + " s (--timeout)";
}

// Runs the action, and says where any error of it arose.
template <class Action> void in_context(const std::string &where, const Action &action) {
  try {
    action();
  } catch (const Error &error) {
    throw Error(where + ": " + error.what(), error.status());
  }
}

} // namespace weft::mpiexec
