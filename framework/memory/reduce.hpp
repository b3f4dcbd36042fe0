// Element-wise arithmetic on arrays of scalars.
#pragma once

#include "framework/memory/instruction_set.hpp"
#include "framework/memory/scalar.hpp"

#include <weft/layout.h>

namespace weft::layout {

enum class Operator : uint8_t {
  sum,
  product,
  minimum,
  maximum,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  logical_and,
  logical_or,
  logical_xor,
  minimum_with_index,
  maximum_with_index
};

// Serves as a reduction's `apply`, and ignores its first argument. Integers wrap, and the bits of a
// result do not depend on the instruction set or on where in the array it lies.
using Kernel = decltype(weft_reduction::apply);

// Null if the operator means nothing for the scalar.
Kernel find_kernel(Operator operation, Scalar scalar,
                   InstructionSet instructions = best_instruction_set());

} // namespace weft::layout
