#include "mpi/point_to_point/transfer.hpp"

#include "mpi/datatypes/api.hpp"
#include "mpi/environment/lifetime.hpp"
#include "mpi/error.hpp"
#include "mpi/fault_tolerance/errors.hpp"

#include <weft/params.hpp>
#include <weft/task.hpp>

namespace weft::mpi {
namespace {

const Param<bool> check_scalars{"mpi_check_scalars", true,
                                "Fail a receive whose message ends within a scalar of a datatype "
                                "with gaps."};

} // namespace

void Transfer::report_failure(MPI_Status *status, Object *on) const {
  if (result == WEFT_CANCELLED) return set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, true);
  if (weft_is_poison(result)) {
    set_status(status, rank >= 0 ? rank : matched_rank, tag, 0);
    throw error_of_poison(*this, on);
  }
  const std::size_t room = weft_buffer_size(&buffer);
  set_status(status, matched_rank, matched_tag, room);
  throw Error(MPI_ERR_TRUNCATE,
              fmt::format("the message from rank {} with tag {} has {} bytes, but count and "
                          "datatype give room for {}",
                          matched_rank, matched_tag, matched_size, room),
              on);
}

// A message that ends within a scalar leaves it half written. Programs do use a type that is one
// run of bytes as plain room for them, but no type with gaps can be meant so.
void Transfer::require_whole_scalars(Datatype &type, Object *on) const {
  if (kind != WEFT_RECEIVE || result != WEFT_OK || matched_size == weft_buffer_size(&buffer) ||
      type.map().layout.root.is_run() || !*check_scalars)
    return;
  MPI_Status status{};
  set_status(&status, matched_rank, matched_tag, matched_size);
  if (get_elements(status, type) == MPI_UNDEFINED)
    throw Error(MPI_ERR_TYPE,
                fmt::format("the message from rank {} with tag {} has {} bytes, which end in the "
                            "middle of one of the datatype's scalars; send and receive the same "
                            "types",
                            matched_rank, matched_tag, matched_size),
                on);
}

void Transfer::give_up() {
  if (kind == WEFT_RECEIVE) {
    cancel();
    wait_for_answer(-1, [this] { return !pending(); });
    if (result != WEFT_CANCELLED) return;
  }
  result = WEFT_PEER_FAILED;
  matched_rank = MPI_ANY_SOURCE;
}

void Transfer::end_job_if_failed() const {
  if (weft_is_poison(result)) return; // The program learns of that from its other calls.
  try {
    report(nullptr, nullptr);
  } catch (const Error &error) {
    end_job(error.code(),
            fmt::format("failed in a request that it gave to MPI_Request_free: {}", error.what()));
  }
}

PackedCopy::PackedCopy(const weft_buffer &original)
    : bytes_(std::make_unique_for_overwrite<std::byte[]>(weft_buffer_size(&original))),
      buffer_{bytes_.get(), static_cast<Count>(weft_buffer_size(&original)), weft_byte_layout()} {
  const DeviceFailures failures;
  weft_pack(&original, 0, bytes_.get(), weft_buffer_size(&original));
  failures.raise(original);
}

} // namespace weft::mpi
