// mpiexec stays as the engine's parent, since an engine's status can hide why the job ended:
// Hydra's is often 0 after Ctrl-C.
#pragma once

#include "tools/mpiexec/system.hpp"

#include <chrono>
#include <optional>

namespace weft::mpiexec {

// Runs the engine to its end and passes signals on to it. Returns the engine's
// status, or throws if the job was interrupted, ran out of time, or could not reach a host.
int run_engine(Words command, std::optional<std::chrono::seconds> timeout);

} // namespace weft::mpiexec
