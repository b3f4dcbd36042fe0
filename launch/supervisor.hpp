// What a rank can ask of its supervisor: the process of mpiexec's that has started it, on its host.
//
// After a signal from the user or the batch system, ranks have some time to save their work. One
// that finishes early and exits must not make the others abort, so they need to know of the signal.
#pragma once

#include <weft/progress.hpp>

#include <chrono>
#include <string>

#pragma GCC visibility push(default)
namespace weft::launch {

// Holds the supervisor's name, which is unique on the host.
inline constexpr const char *supervisor_variable = "WEFT_SUPERVISOR";

// The local socket at which a rank that has lost its PMI socket asks for it. The request is the
// rank's number, as an int. The answer repeats that, and carries the descriptor.
inline std::string address_of_supervisor(const std::string &name) { return '\0' + name; }

// How long ranks have between the signal and SIGKILL, and how long a host may be silent. The
// parameters must be loaded.
std::chrono::nanoseconds grace_period();
std::chrono::nanoseconds host_timeout();
// Whether the job goes on when ranks die. The parameters must be loaded.
bool tolerates_failures();
// How long a rank of such a job waits before it gives up a silent host, so that mpiexec can end the
// job if it still hears from that host. It is longer than the time between two heartbeats.
inline constexpr std::chrono::seconds time_to_object(4);

// For a supervisor: makes job_is_interrupted() true in its ranks, for as long as the returned
// descriptor stays open.
Descriptor announce_interruption(const std::string &name);

// For a rank that is about to end the job: whether its supervisor is seeing to that already.
bool job_is_interrupted();

} // namespace weft::launch
#pragma GCC visibility pop
