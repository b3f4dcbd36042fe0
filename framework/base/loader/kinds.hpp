// The kinds of component that this Weft uses.
#pragma once

#include <weft/params.hpp>

#include <span>

namespace weft::loader {

struct Kind {
  std::string_view name;
  Param<List> selection;
  Param<int> verbosity;

  // Whether a job can do without any component of this kind.
  bool is_optional() const { return name == "accelerator" || name == "tool"; }
};

std::span<const Kind> kinds();

// Null if there is no such kind.
const Kind *find_kind(std::string_view name);

} // namespace weft::loader
