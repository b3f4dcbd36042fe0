// A job whose ranks a launch engine starts. The engine only starts them and carries their output.
// Each rank's supervisor says how it fares, and mpiexec judges that as Job does on one host.
#pragma once

#include "tools/mpiexec/remote/engines.hpp"
#include "tools/mpiexec/spawned.hpp"

namespace weft::mpiexec {

// Exits this process with the job's status.
[[noreturn]] void run_remote_job(const Options &options, const Placement &placement,
                                 const Origin &origin, const EnginePlan &plan);

} // namespace weft::mpiexec
