// The procedures and constants that MPI-3.0 removed.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {

// MPI_LB and MPI_UB have two of the values that the standard ABI keeps for datatypes.
inline constexpr int lower_bound_marker = 0x3fe, upper_bound_marker = 0x3ff;

inline bool is_bound_marker(const void *handle) {
  const auto value = reinterpret_cast<std::intptr_t>(handle);
  return value == lower_bound_marker || value == upper_bound_marker;
}

inline Count type_extent(Datatype &type) { return type.extent(); }
inline Count type_lb(Datatype &type) { return type.map().lower; }
inline Count type_ub(Datatype &type) { return type.map().lower + type.extent(); }

Ref<Datatype> type_hindexed(std::span<const int> lengths, std::span<const Count> displacements,
                            Datatype &old);
Ref<Datatype> type_struct(std::span<const int> lengths, std::span<const Count> displacements,
                          Handles<Datatype> types);

} // namespace weft::mpi
