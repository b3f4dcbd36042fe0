// What a component's file says of itself, read without running any of its code.
#pragma once

#include "framework/base/params/text.hpp"

namespace weft::loader {

// See the macros of <weft/component.h>.
struct Marks {
  params::Texts only_if, also_named, replaces;
  bool always_selected = false;
  // It drives adapters for which Open MPI has UCX. Settings for Open MPI leave out its namesake in
  // order to get that, and so must not leave out this one.
  bool stands_for_ucx = false;
};

// Throws std::runtime_error with the cause if the file is not a whole ELF file. That spares dlopen
// a truncated one, on which it would crash.
Marks read_marks(const std::string &path);

// Whether the file is a library that has the symbol of a component, of any version.
bool has_entry_point(const std::string &path);

} // namespace weft::loader
