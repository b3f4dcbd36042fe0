// The environment of a rank.
#pragma once

#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

// The variables that the flags set, and those that tell the rank its place.
Variables rank_variables(const Options &options, const Placement &placement, int rank);

// The patterns for the names of this process's variables that a program's ranks inherit.
Words inherited_names(const Options &options, const Program &program);

// Those of this process's variables whose names match, with the others added or replaced.
Words environment_with(const Variables &variables, const Words &inherited_names = {"*"});

} // namespace weft::mpiexec
