// The types of MPICH's ABI.
#pragma once

#include "mpi/bindings/foreign/removed.hpp"
#include "mpi/bindings/translation/vocabulary.hpp"
#include "mpi/point_to_point/status.hpp"

namespace weft::mpi::abi {

inline constexpr char title[] = "MPICH";

template <Kind kind> using Handle = std::conditional_t<kind == Kind::file, void *, int>;

struct Status {
  std::uint32_t size_low;
  std::uint32_t size_high_and_cancelled;
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
};

inline void store_detail(Status &status, StatusDetail detail) {
  const std::uint64_t size = detail.size_bytes;
  status.size_low = static_cast<std::uint32_t>(size);
  status.size_high_and_cancelled = static_cast<std::uint32_t>(size >> 32 << 1 | detail.cancelled);
}

inline StatusDetail load_detail(const Status &status) {
  const std::uint64_t high = status.size_high_and_cancelled;
  return {high >> 1 << 32 | status.size_low, high & 1};
}

} // namespace weft::mpi::abi
