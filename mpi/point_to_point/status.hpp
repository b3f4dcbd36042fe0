// The private part of a status. It takes 8 bytes, the most that every ABI has room for.
#pragma once

#include "mpi/object.hpp"

#include <cstring>

#pragma GCC visibility push(default)
namespace weft::mpi {

struct StatusDetail {
  std::uint64_t size_bytes : 63;
  std::uint64_t cancelled : 1;
};

inline StatusDetail detail_of(const MPI_Status &status) {
  StatusDetail detail;
  std::memcpy(&detail, status.MPI_internal, sizeof detail);
  return detail;
}

inline void set_detail(MPI_Status &status, std::uint64_t size_bytes, bool cancelled) {
  const std::uint64_t size_mask = ~std::uint64_t{0} >> 1;
  const StatusDetail detail{size_bytes & size_mask, cancelled};
  std::memcpy(status.MPI_internal, &detail, sizeof detail);
}

inline Count status_bytes(const MPI_Status &status) {
  return static_cast<Count>(detail_of(status).size_bytes);
}

inline void set_status_bytes(MPI_Status &status, Count size_bytes) {
  set_detail(status, size_bytes, detail_of(status).cancelled);
}

// Leaves MPI_ERROR alone, as the standard asks. `status` is null if the program ignores it.
inline void set_status(MPI_Status *status, int source, int tag, std::uint64_t size_bytes,
                       bool cancelled = false) {
  if (status == nullptr) return;
  status->MPI_SOURCE = source;
  status->MPI_TAG = tag;
  set_detail(*status, size_bytes, cancelled);
}

inline void set_empty_status(MPI_Status *status) {
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

} // namespace weft::mpi
#pragma GCC visibility pop
