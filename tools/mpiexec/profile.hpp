// What --profile and --trace do before the job starts.
#pragma once

#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

// Turns the flags into parameters. Throws if rank 0 is to run on this host, and could not write to
// the folder. On another host it finds that out for itself, in MPI_Init.
void prepare_profile(Options &options, const Placement &placement);

} // namespace weft::mpiexec
