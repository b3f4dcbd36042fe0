// Puts contexts and waiters in the program's terms. Needs the lock.
#pragma once

#include "framework/status/snapshot.hpp"

#include <weft/pml.h>

namespace weft::status {

Lane describe(const weft_context &context);

// Leaves the wait's number and duration at zero.
Wait describe(weft_waiter &waiter, const char *call);

} // namespace weft::status
