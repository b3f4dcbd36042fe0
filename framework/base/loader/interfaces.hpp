// What a component must supply for its kind.
#pragma once

#include "framework/base/loader/loader.hpp"

namespace weft::loader {

// Throws std::runtime_error, with their names, if it lacks functions that Weft calls unasked.
void require_functions(const Component &component);

} // namespace weft::loader
