// The types of Open MPI's ABI.
#pragma once

#include "mpi/bindings/foreign/removed.hpp"
#include "mpi/bindings/translation/vocabulary.hpp"
#include "mpi/point_to_point/status.hpp"

namespace weft::mpi::abi {

inline constexpr char title[] = "Open MPI";

// Every handle is a pointer. The alias depends on `kind` so that clang does not check the branches
// of templates that are meant for integer handles.
template <Kind kind> using Handle = std::enable_if_t<kind != Kind::destroyed, void *>;

struct Status {
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
  int cancelled;
  // Two halves, because Fortran's arrays of integers need not be aligned for 64 bits.
  std::uint32_t size_bytes[2];
};

inline void store_detail(Status &status, StatusDetail detail) {
  const std::uint64_t size = detail.size_bytes;
  std::memcpy(status.size_bytes, &size, sizeof size);
  status.cancelled = detail.cancelled;
}

inline StatusDetail load_detail(const Status &status) {
  std::uint64_t size = 0;
  std::memcpy(&size, status.size_bytes, sizeof size);
  return {size, status.cancelled != 0};
}

} // namespace weft::mpi::abi
