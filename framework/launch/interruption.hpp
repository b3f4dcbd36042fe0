// After a signal from the user or the batch system, ranks have some time to save their work. One
// that finishes early and exits must not make the others abort, so they need to know of the signal.
#pragma once

#include <weft/descriptor.hpp>

#include <chrono>

#pragma GCC visibility push(default)
namespace weft::launch {

// Names the process that supervises this rank: a name that is unique on the host.
inline constexpr const char *supervisor_variable = "WEFT_SUPERVISOR";

// How long ranks have between the signal and SIGKILL. The parameters must be loaded.
std::chrono::nanoseconds grace_period();

// For a supervisor: its ranks find the job interrupted for as long as it keeps the result.
Descriptor announce_interruption(const char *supervisor);

// For a rank that is about to end the job: whether its supervisor is seeing to that already.
bool job_is_interrupted();

} // namespace weft::launch
#pragma GCC visibility pop
