// Memory whose end is known, such as the Fortran binding's copy of an array section. Calls check
// their data against it, so that a count which is too large cannot reach into Weft's heap.
#pragma once

#include <weft/layout.h>

#include <span>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::mpi::bounded_memory {

using Area = std::span<const char>;

// All such memory that exists now. The lock guards this list.
extern std::vector<Area> &areas;

// If `base` lies in one of the areas, fails unless that area holds the data of all the buffers.
void require_inside(const void *base, std::span<const weft_buffer> buffers, const char *name);

inline void require_inside(const weft_buffer &buffer, const char *name) {
  if (!areas.empty()) require_inside(buffer.base, {&buffer, 1}, name);
}

} // namespace weft::mpi::bounded_memory
#pragma GCC visibility pop
