#include "mpi/fault_tolerance/errors.hpp"

#include <weft/coll.hpp>

namespace weft::mpi {

Error error_of_poison(weft_result fate, Object *on) {
  return {fate == WEFT_REVOKED ? MPIX_ERR_REVOKED : MPIX_ERR_PROC_FAILED, Poisoned(fate).what(),
          on};
}

Error error_of_poison(const weft_transfer &transfer, Object *on) {
  if (transfer.result == WEFT_REVOKED) return error_of_poison(WEFT_REVOKED, on);
  const int rank = transfer.rank >= 0 ? transfer.rank : transfer.matched_rank;
  if (rank < 0) return error_of_interruption(MPIX_ERR_PROC_FAILED, on);
  return {MPIX_ERR_PROC_FAILED, fmt::format("rank {} has failed", rank), on};
}

Error error_of_interruption(int code, Object *on) {
  return {code,
          "a possible sender has failed; to receive from any source, acknowledge that with "
          "MPIX_Comm_ack_failed",
          on};
}

} // namespace weft::mpi
