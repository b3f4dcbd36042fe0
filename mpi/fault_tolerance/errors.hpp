// The errors of ULFM.
#pragma once

#include "mpi/error.hpp"

#include <weft/failures.h>

namespace weft::mpi {

// For a call that has ended with a result of <weft/failures.h>, and for such a transfer.
[[gnu::cold]] Error error_of_poison(weft_result fate, Object *on = nullptr);
[[gnu::cold]] Error error_of_poison(const weft_transfer &transfer, Object *on);

// For an interrupted receive from any source; see wildcards.hpp. `code` says whether it goes on.
[[gnu::cold]] Error error_of_interruption(int code, Object *on);

// Programs compare these with a call's result directly, so they have no codes but their classes.
inline bool is_ulfm_class(int code) {
  return code >= MPIX_ERR_PROC_FAILED && code <= MPIX_ERR_REVOKED;
}

} // namespace weft::mpi
