// The shortcuts of the tests and of MPI_Iprobe; see `shortcut` in mpi/bindings/README.md. A program
// may test after each step of its work, so most tests find nothing.
#pragma once

#include "framework/progress/progress.hpp"
#include "mpi/arguments.hpp"
#include "mpi/fault_tolerance/wildcards.hpp"
#include "mpi/point_to_point/checks.hpp"
#include "mpi/point_to_point/request.hpp"
#include "mpi/point_to_point/transfer.hpp"

namespace weft::mpi {

// A longer array of requests is worth a bookmark, from which the next call resumes its scan.
constexpr std::size_t longest_rescanned_array = 8;

// Returns true if the array is short, and a test finds no request complete. Otherwise a full test
// is due, which also reports any invalid handle.
[[gnu::always_inline]] inline bool all_stay_pending(HandleArray handles, std::size_t count) {
  if (count > longest_rescanned_array) return false;
  bool any_pending = false;
  for (std::size_t index = 0; index < count; ++index) {
    auto *handle = static_cast<MPI_Request>(
        const_cast<void *>(handles.at(handles.array, static_cast<Count>(index))));
    if (const Request *request = Request::named_by(handle);
        request != nullptr && request->pending()) [[likely]]
      any_pending = true;
    else if (request != nullptr ? request->active() : handle != MPI_REQUEST_NULL)
      return false;
  }
  return any_pending && !wildcards_may_be_interrupted && progress::try_idle_test();
}

namespace shortcut {

[[gnu::always_inline]] inline bool test(const MPI_Request *handle, int *flag,
                                        const MPI_Status * /*status*/) {
  if (handle == nullptr || flag == nullptr || !all_stay_pending({handle}, 1)) return false;
  *flag = 0;
  return true;
}

[[gnu::always_inline]] inline bool testany(int count, const MPI_Request *handles, int *index,
                                           int *flag, const MPI_Status * /*status*/) {
  if (handles == nullptr || index == nullptr || flag == nullptr ||
      !all_stay_pending({handles}, count))
    return false;
  *index = MPI_UNDEFINED;
  *flag = 0;
  return true;
}

[[gnu::always_inline]] inline bool iprobe(int source, int tag, MPI_Comm handle, int *flag,
                                          MPI_Status *status) {
  const Comm *comm = find<Comm>(handle);
  if (comm == nullptr || !comm->is_open() || flag == nullptr || (tag < 0 && tag != MPI_ANY_TAG) ||
      (source != MPI_ANY_SOURCE && !is_addressed(source, *comm)) || wildcards_may_be_interrupted ||
      progress::has_deferred()) [[unlikely]]
    return false;
  Transfer probe(WEFT_PROBE, {nullptr, 0, weft_byte_layout()}, source, tag, comm->context());
  probe.result = WEFT_PENDING;
  const auto finds = [&probe] { return instance::pml().probe(&probe, nullptr); };
  if (!finds()) {
    if (progress::try_idle_test()) return *flag = 0, true;
    if (progress::has_deferred() || !finds()) return false;
  }
  if (probe.result != WEFT_OK) return false;
  set_status(status, probe.matched_rank, probe.matched_tag, probe.matched_size);
  *flag = 1;
  return true;
}

} // namespace shortcut
} // namespace weft::mpi
