// What mpiexec prints of a job before it starts: for --dry-run, --display and --report-pid.
#pragma once

#include "tools/mpiexec/placement.hpp"
#include "tools/mpiexec/request.hpp"

namespace weft::mpiexec {

void display(const Request &request, const Placement &placement);

} // namespace weft::mpiexec
