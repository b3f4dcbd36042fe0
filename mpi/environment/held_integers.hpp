// Fortran's attributes are integers, whose address C sees as the value. An attribute that is given
// such an address keeps the integer alive. These functions do not need Weft's lock.
#pragma once

#include "mpi/object.hpp"

#include <memory>

#pragma GCC visibility push(default)
namespace weft::mpi {

std::shared_ptr<Count> attribute_holding(Count integer);
// As `attribute_holding`, but the integer lives until `integer_held_by` has been asked for it.
void *attribute_to_be_held(Count integer);
// Null if `value` is any other pointer.
std::shared_ptr<Count> integer_held_by(const void *value);

} // namespace weft::mpi
#pragma GCC visibility pop
