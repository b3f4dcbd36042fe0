// Under a launch engine each rank has a parent of Weft's, which does for that one rank what Job
// does on a single host: it says how the rank ended, watches for another MPI library, writes its
// output files, and gives it time to save its work after a signal.
#pragma once

#include "tools/mpiexec/rank_process.hpp"

namespace weft::mpiexec {

// Starts a line on standard error that is meant for mpiexec alone. The rest of it is the exit
// status of a rank that has failed after an interrupt, which is kept from the engine.
inline std::string status_note_prefix(const std::string &job) { return job + "-status "; }

// Starts the rank, and exits when it has ended. `job` is the name that mpiexec has drawn.
[[noreturn]] void supervise_rank(RankProcess &process, const Options &options, int rank,
                                 const std::string &job, std::chrono::nanoseconds grace_period);

// Prints the message, has the engine end the job, and exits.
[[noreturn]] void fail_remote_rank(int status, const std::string &message);

// Has the supervisors of this job's ranks on this host pass the signal on.
void signal_supervisors(const std::string &job, int job_size, int signal);

} // namespace weft::mpiexec
