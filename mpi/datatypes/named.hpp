// The datatypes that mpi.h names. They exist from the moment the library is loaded.
#pragma once

#include "framework/memory/scalar.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {

// The standard's groups, which decide the operations that a type allows. Each is one bit.
enum Family : unsigned {
  no_family = 0,
  integer = 1, // The standard has logical operations only on C's, but programs use them on all.
  floating_point = 2,
  complex_number = 4,
  logical = 8,
  raw_byte = 16,
  value_and_index = 32
};

struct BasicType {
  MPI_Datatype handle;
  const char *name;
  Family family;
  layout::Scalar scalar;
  int size = 0;
  int external_size = 0;
  // A pair has these in place of sizes.
  MPI_Datatype value = nullptr;
  MPI_Datatype index = nullptr;
};

inline Datatype &named(MPI_Datatype handle) { return *find<Datatype>(handle); }

} // namespace weft::mpi
