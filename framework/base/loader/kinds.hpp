// The kinds of component that this Weft uses.
#pragma once

#include <weft/params.hpp>

#include <span>

namespace weft::loader {

struct Kind {
  std::string_view name;
  Param<List> selection;
  Param<int> verbosity;
};

std::span<const Kind> kinds();

// Null if there is no such kind.
const Kind *find_kind(std::string_view name);

} // namespace weft::loader
