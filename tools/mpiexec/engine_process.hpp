// mpiexec stays as the engine's parent, since a launch engine's status can hide why the job ended:
// Hydra's is often 0 after Ctrl-C, and srun's is 0 when the disk has not taken the output.
#pragma once

#include "tools/mpiexec/engines.hpp"

#include <chrono>
#include <optional>

namespace weft::mpiexec {

// Runs the engine to its end and passes signals on to it. Returns the engine's
// status, or throws if the job was interrupted, ran out of time, could not reach a host, or lost
// output.
int run_engine(const EnginePlan &plan, std::optional<std::chrono::seconds> timeout);

} // namespace weft::mpiexec
