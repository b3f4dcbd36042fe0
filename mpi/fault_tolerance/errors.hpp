// The errors of ULFM.
#pragma once

#include "mpi/error.hpp"

#include <weft/failures.h>

namespace weft::mpi {

// The error of a call, or of a transfer, that has ended with WEFT_PEER_FAILED or WEFT_REVOKED.
[[gnu::cold]] Error error_of_poison(weft_result fate, Object *on = nullptr);
[[gnu::cold]] Error error_of_poison(const weft_transfer &transfer, Object *on);

// For an interrupted receive from any source; see wildcards.hpp. `code` says whether it is still
// pending.
[[gnu::cold]] Error error_of_interruption(int code, Object *on);

// Programs compare a call's result with these classes directly, so they get no detailed codes.
inline bool is_ulfm_class(int code) {
  return code >= MPIX_ERR_PROC_FAILED && code <= MPIX_ERR_REVOKED;
}

} // namespace weft::mpi
