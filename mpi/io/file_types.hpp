// Where a datatype's data lie in a file whose scalars have other sizes than in memory.
#pragma once

#include "mpi/io/representation.hpp"

namespace weft::mpi {

// The type that the same constructor calls would have made of the file's scalars, which need no
// alignment. So displacements in elements are scaled, and those in bytes are not.
Ref<Datatype> as_in_file(Datatype &type, Representation &representation);

} // namespace weft::mpi
