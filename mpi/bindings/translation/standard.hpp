// The types of the standard ABI, which are the core's own.
#pragma once

#include "mpi/bindings/translation/vocabulary.hpp"
#include "mpi/point_to_point/status.hpp"

namespace weft::mpi::abi {

inline constexpr char title[] = "standard";

template <Kind kind> using Handle = StandardHandle<kind>;
using Status = MPI_Status;

inline void store_detail(Status &status, StatusDetail detail) {
  set_detail(status, detail.size_bytes, detail.cancelled);
}

inline StatusDetail load_detail(const Status &status) { return detail_of(status); }

} // namespace weft::mpi::abi
