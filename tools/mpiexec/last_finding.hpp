// Adds what has ended a job early to the file of --check-json. The checker writes the other
// findings, but it is gone before it could tell of a deadlock or a fatal error.
#pragma once

#include "tools/mpiexec/failure.hpp"
#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

// Does nothing without that flag, or if the failure lets the job go on.
void add_last_finding(const Options &options, const Failure &failure);

} // namespace weft::mpiexec
