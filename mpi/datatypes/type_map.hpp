// The algebra of type maps: layouts, composed under the standard's rules for bounds.
// As with layouts, a result may point into its operands, and overflow throws.
#pragma once

#include "mpi/datatypes/datatype.hpp"

#include <forward_list>

namespace weft::mpi {

TypeMap repeat(const TypeMap &element, Count count, Count stride_bytes);
TypeMap repeat(TypeMap &&element, Count count, Count stride_bytes) = delete;
TypeMap shift(const TypeMap &map, Count displacement_bytes);
TypeMap resize(TypeMap map, Count lower, Count extent);
// Rounds the extent up to the alignment, as a compiler does for a struct.
TypeMap pad(TypeMap map);

// `count` elements in a row, from a displacement.
TypeMap block(const TypeMap &element, Count count, Count displacement_bytes = 0);
TypeMap block(TypeMap &&element, Count count, Count displacement_bytes = 0) = delete;

class Concatenation {
public:
  void append(const TypeMap &map);
  TypeMap finish();

private:
  layout::Sequence sequence_;
  Count lower_ = INT64_MAX;
  Count upper_ = INT64_MIN;
  Count alignment_ = 1;
  bool resized_ = false;
};

// Holds in place the intermediate results that a finished type map points into.
class TypeMapStorage {
public:
  const TypeMap &keep(const TypeMap &map) { return maps_.emplace_front(map); }
  Concatenation &concatenation() { return concatenations_.emplace_front(); }

private:
  std::forward_list<TypeMap> maps_;
  std::forward_list<Concatenation> concatenations_;
};

} // namespace weft::mpi
