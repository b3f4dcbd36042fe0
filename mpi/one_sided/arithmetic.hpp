// The operations of accumulates, in a form that any process and the service thread can apply.
#pragma once

#include "mpi/datatypes/named.hpp"
#include "mpi/datatypes/op.hpp"

#include <weft/osc.h>

namespace weft::mpi {

// The one predefined type that `type` is made of, or null if there are several, or none.
const BasicType *element_of(const Datatype &type);

namespace detail {
// Programs repeat an operation, so the latest is remembered. A predefined one is never freed.
struct LatestArithmetic {
  const Op *op;
  const BasicType *element;
  const weft_arithmetic *arithmetic;
};
[[gnu::visibility("hidden")]] extern LatestArithmetic latest_arithmetic;
const weft_arithmetic &look_up_arithmetic(Op &op, const BasicType *element);
} // namespace detail

// Fails unless `op` is predefined, and defined on `element`. Only MPI_REPLACE and MPI_NO_OP are
// defined on a null one, and then go byte by byte.
inline const weft_arithmetic &arithmetic_for(Op &op, const BasicType *element) {
  const detail::LatestArithmetic &latest = detail::latest_arithmetic;
  if (latest.op == &op && latest.element == element) [[likely]]
    return *latest.arithmetic;
  return detail::look_up_arithmetic(op, element);
}

// Implements weft_window::find_arithmetic.
const weft_arithmetic *find_arithmetic(std::uint32_t id);

} // namespace weft::mpi
