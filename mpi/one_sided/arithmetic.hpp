// The operations of accumulates, in a form that any process and the service thread can apply.
#pragma once

#include "mpi/datatypes/named.hpp"
#include "mpi/datatypes/op.hpp"

#include <weft/osc.h>

#include <array>

namespace weft::mpi {

// The one predefined type that `type` is made of, or null if there are several, or none.
const BasicType *element_of(const Datatype &type);

inline bool is_comparable(const Datatype &type) {
  return type.basic() != nullptr && (type.basic()->family & (integer | logical | raw_byte)) != 0;
}

namespace detail {
// Programs repeat a few operations, so the latest use of each is remembered. Their handles are
// small numbers, and predefined objects are never freed.
struct LatestArithmetic {
  const void *op, *element;
  const weft_arithmetic *arithmetic;
};
[[gnu::visibility("hidden")]] extern std::array<LatestArithmetic, 32> latest_arithmetic;
inline LatestArithmetic &latest_use_of(const void *op) {
  return latest_arithmetic[reinterpret_cast<std::uintptr_t>(op) % latest_arithmetic.size()];
}
const weft_arithmetic &look_up_arithmetic(Op &op, const BasicType *element);
} // namespace detail

// Null unless arithmetic_for() has last been asked about this operation with this element, both
// given as handles.
inline const weft_arithmetic *remembered_arithmetic(const void *op, const void *element) {
  const detail::LatestArithmetic &latest = detail::latest_use_of(op);
  return latest.op == op && latest.element == element ? latest.arithmetic : nullptr;
}

// Fails unless `op` is predefined, and defined on `element`. Only MPI_REPLACE and MPI_NO_OP are
// defined on a null one, and then go byte by byte.
inline const weft_arithmetic &arithmetic_for(Op &op, const BasicType *element) {
  const weft_arithmetic *known =
      element != nullptr ? remembered_arithmetic(op.handle(), element->handle) : nullptr;
  return known != nullptr ? *known : detail::look_up_arithmetic(op, element);
}

// Implements weft_window::find_arithmetic.
const weft_arithmetic *find_arithmetic(std::uint32_t id);

} // namespace weft::mpi
