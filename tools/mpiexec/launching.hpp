// The flags whose effect depends on whether the job needs other hosts.
#pragma once

#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

// Chooses the launch engine that the flags imply, readies this process's standard input and
// environment, and refuses what cannot be done for these ranks.
void settle_launching(Options &options, const Placement &placement);

} // namespace weft::mpiexec
