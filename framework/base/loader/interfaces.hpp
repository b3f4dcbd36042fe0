// What a component must supply for its kind.
#pragma once

#include "framework/base/loader/loader.hpp"

namespace weft::loader {

// Throws std::runtime_error if the component lacks functions that are not optional. The message
// names them.
void require_functions(const Component &component);

} // namespace weft::loader
