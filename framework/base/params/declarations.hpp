// Reading the structs that components declare.
#pragma once

#include <algorithm>
#include <cstring>

namespace weft::params {

// A copy in which the members that an older struct lacks are zero.
template <class Declaration> Declaration extended(const Declaration &declaration) {
  Declaration whole{};
  std::memcpy(&whole, &declaration, std::min(declaration.struct_size, sizeof whole));
  return whole;
}

inline const char *or_empty(const char *text) { return text != nullptr ? text : ""; }

} // namespace weft::params
