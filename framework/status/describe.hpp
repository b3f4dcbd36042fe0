// Puts contexts and waiters in the program's terms. The caller holds the lock.
#pragma once

#include "framework/status/snapshot.hpp"

#include <weft/pml.h>

namespace weft::status {

ContextInfo describe(const weft_context &context);

// Leaves the wait's number and duration at zero.
WaitInfo describe(weft_waiter &waiter, const char *call);

} // namespace weft::status
