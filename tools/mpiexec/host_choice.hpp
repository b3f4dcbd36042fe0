// Turns what the host lists and files of a section say into the hosts that its ranks may use.
#pragma once

#include "tools/mpiexec/hosts.hpp"
#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

bool names_hosts(const Program &program);

// Each host appears once, has at least one slot, and is named as a remote shell needs it: HOST or
// USER@HOST. `so_far` holds the ranks of the earlier sections.
Hosts choose_hosts(const Options &options, const Program &program, const Placement &so_far);

} // namespace weft::mpiexec
