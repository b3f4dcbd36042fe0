// A receive from any source may be waiting for a process that has died. So it is *interrupted*
// while its communicator has a dead member that the program has not acknowledged.
#pragma once

#include <weft/pml.h>

namespace weft::mpi {

// weft_tolerates_failures(), for a fast path.
[[gnu::visibility("hidden")]] extern bool deaths_are_tolerated;
// Whether any communicator has such a member, so that waits need to ask.
[[gnu::visibility("hidden")]] extern bool wildcards_may_be_interrupted;

[[gnu::cold]] bool wildcard_is_interrupted(const weft_transfer &transfer);

// Of a pending transfer.
inline bool is_interrupted(const weft_transfer &transfer) {
  return wildcards_may_be_interrupted && transfer.rank == WEFT_ANY_SOURCE &&
         wildcard_is_interrupted(transfer);
}

} // namespace weft::mpi
