// The launchers of other projects that start ranks on other hosts for mpiexec.
#pragma once

#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

// Whether the job goes to an engine, and does not run under mpiexec itself.
bool needs_engine(const Options &options, const Placement &placement);

// Chooses an engine, and returns the command that makes it start the job that these command-line
// arguments describe. Adjusts this process's environment for it.
Words engine_command(const Options &options, const Placement &placement, const Words &arguments);

} // namespace weft::mpiexec
