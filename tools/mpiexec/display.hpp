// What mpiexec prints of a job before it starts: for --dry-run, --display and --report-pid.
#pragma once

#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

void display(const Options &options, const Placement &placement);

} // namespace weft::mpiexec
