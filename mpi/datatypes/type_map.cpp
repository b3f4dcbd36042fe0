#include "mpi/datatypes/type_map.hpp"

#include <algorithm>

namespace weft::mpi {
namespace {

using layout::checked_add;
using layout::checked_multiply;
using layout::checked_subtract;

// A map with neither data nor markers has no bounds to contribute.
bool is_empty(const TypeMap &map) { return map.layout.size == 0 && !map.resized; }

Count upper(const TypeMap &map) { return checked_add(map.lower, map.layout.extent); }

} // namespace

TypeMap repeat(const TypeMap &element, Count count, Count stride_bytes) {
  if (count == 0 || is_empty(element)) return {};
  const Count reach = checked_multiply(count - 1, stride_bytes);
  const Count lowest = checked_add(element.lower, std::min<Count>(reach, 0));
  const Count highest = checked_add(upper(element), std::max<Count>(reach, 0));
  return {layout::with_extent(layout::repeat(element.layout, count, stride_bytes),
                              checked_subtract(highest, lowest)),
          lowest, element.alignment, element.resized};
}

TypeMap shift(const TypeMap &map, Count displacement_bytes) {
  if (is_empty(map)) return {};
  return {layout::with_extent(layout::shift(map.layout, displacement_bytes), map.layout.extent),
          checked_add(map.lower, displacement_bytes), map.alignment, map.resized};
}

TypeMap resize(TypeMap map, Count lower, Count extent) {
  checked_add(lower, extent);
  return {layout::with_extent(map.layout, extent), lower, map.alignment, true};
}

TypeMap pad(TypeMap map) {
  const Count excess = map.layout.extent % map.alignment;
  if (!map.resized && excess != 0)
    map.layout =
        layout::with_extent(map.layout, checked_add(map.layout.extent, map.alignment - excess));
  return map;
}

TypeMap block(const TypeMap &element, Count count, Count displacement_bytes) {
  return shift(repeat(element, count, element.layout.extent), displacement_bytes);
}

void Concatenation::append(const TypeMap &map) {
  if (is_empty(map)) return;
  sequence_.append(map.layout);
  alignment_ = std::max(alignment_, map.alignment);
  if (map.resized == resized_) {
    lower_ = std::min(lower_, map.lower);
    upper_ = std::max(upper_, upper(map));
  } else if (map.resized) {
    lower_ = map.lower;
    upper_ = upper(map);
    resized_ = true;
  }
}

TypeMap Concatenation::finish() {
  const layout::Layout joined = sequence_.finish();
  if (joined.size == 0 && !resized_) return {};
  return {layout::with_extent(joined, checked_subtract(upper_, lower_)), lower_, alignment_,
          resized_};
}

} // namespace weft::mpi
