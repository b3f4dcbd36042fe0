// What a component's file says of itself, read without running any of its code.
#pragma once

#include "framework/base/params/text.hpp"

namespace weft::loader {

// See the macros of <weft/component.h>.
struct Marks {
  params::Texts only_if, also_named, replaces;
  bool always_selected = false;
  // The component drives the adapters that Open MPI drives through UCX. A script for Open MPI
  // excludes the btl of the same name in order to get UCX, so that must not exclude this one.
  bool stands_for_ucx = false;
};

// Throws std::runtime_error with the cause if the file is not a whole ELF file. That spares dlopen
// a truncated one, on which it would crash.
Marks read_marks(const std::string &path);

// Whether the file is a library that has the symbol of a component, of any version.
bool has_entry_point(const std::string &path);

} // namespace weft::loader
