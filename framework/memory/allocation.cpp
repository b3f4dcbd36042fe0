// How much memory a temporary copy of a buffer takes.
#include <weft/layout.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

weft_allocation weft_buffer_allocation(const weft_buffer *buffer) {
  constexpr std::int64_t alignment = alignof(std::max_align_t);
  const weft_layout &layout = *buffer->layout;
  const std::int64_t last = (buffer->count - 1) * layout.extent;
  // Rounded down, so that the base is as well aligned as any that a program allocates.
  const std::int64_t lowest = (layout.true_lower + std::min<std::int64_t>(last, 0)) & -alignment;
  // A user's operation may assign whole structs, with their trailing padding.
  const std::int64_t end = layout.true_lower + std::max<std::int64_t>(last, 0) +
                           std::max(layout.true_extent, layout.extent) + alignment;
  return {static_cast<std::size_t>(end - lowest), -lowest};
}
