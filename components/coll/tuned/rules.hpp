// Rules that choose an algorithm, such as "ring ranks<=16 bytes>1MiB".
#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace weft::tuned {

struct Range {
  std::int64_t least = 0, most = std::numeric_limits<std::int64_t>::max();

  bool holds(std::int64_t value) const { return least <= value && value <= most; }
  bool operator==(const Range &) const = default;
};

struct Rule {
  std::string algorithm;
  Range ranks, bytes;
};

// Throws std::invalid_argument, saying what was expected.
Rule parse_rule(const std::string &text);

} // namespace weft::tuned
