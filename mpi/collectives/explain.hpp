// The part of mpi_explain that needs a communicator.
#pragma once

#include "mpi/collectives/collectives.hpp"

namespace weft::mpi {

// Prints which coll components serve the world, and why the others do not, if that was asked for.
void explain_collectives(Collectives &world);

} // namespace weft::mpi
