// Lets a fast path notice, with one load, that a tool has written a parameter.
#pragma once

#include <cstdint>

namespace weft::params {

// How often a parameter has been set since the sources were read. The lock guards it.
inline std::uint64_t change_count = 0;

} // namespace weft::params
