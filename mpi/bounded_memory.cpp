#include "mpi/bounded_memory.hpp"

#include "mpi/error.hpp"

#include <algorithm>

namespace weft::mpi::bounded_memory {
namespace {

Count position_in(Area area, const void *address) {
  return reinterpret_cast<std::intptr_t>(address) - reinterpret_cast<std::intptr_t>(area.data());
}

bool holds(Area area, const weft_buffer &buffer) {
  if (buffer.count == 0 || buffer.layout->size == 0) return true;
  const Count first = position_in(area, buffer.base) + buffer.layout->true_lower;
  const Count last = first + (buffer.count - 1) * buffer.layout->extent;
  return std::min(first, last) >= 0 &&
         std::max(first, last) + buffer.layout->true_extent <= std::ssize(area);
}

} // namespace

std::vector<Area> &areas = *new std::vector<Area>;

void require_inside(const void *base, std::span<const weft_buffer> buffers, const char *name) {
  for (const Area area : areas) {
    if (static_cast<std::size_t>(position_in(area, base)) >= area.size()) continue;
    const auto fits = [area](const weft_buffer &buffer) { return holds(area, buffer); };
    if (!std::ranges::all_of(buffers, fits))
      fail(MPI_ERR_BUFFER, "{} is an array section of {} bytes, but its data reach beyond that",
           name, area.size());
  }
}

} // namespace weft::mpi::bounded_memory
