// Under a launch engine each rank has a parent of Weft's, which does for that one rank what Job
// does on a single host: it carries its output, says how it ended, watches for another MPI library,
// gives it time to save its work after a signal, and ends what it leaves behind.
//
// It exits with status 0 however the rank has ended. So the engine sees no failure, and has nothing
// to say. mpiexec judges the supervisors' notes, and ends the job.
#pragma once

#include "tools/mpiexec/failure.hpp"
#include "tools/mpiexec/rank_process.hpp"

namespace weft::mpiexec {

struct SupervisedRank {
  const Options &options;
  const Placement &placement;
  int rank;
  std::string job; // The name that mpiexec has drawn.
  std::chrono::nanoseconds grace_period;
  bool awaits_release; // As notes.hpp describes.
};

// Starts the rank, and exits when it has ended.
[[noreturn]] void supervise(const SupervisedRank &rank);

// For a rank that has no supervisor to do so: tells mpiexec, and exits.
[[noreturn]] void fail_remote_rank(int rank, const Failure &failure);

// Has the supervisors of this job's ranks on this host pass the signal on.
void signal_supervisors(const std::string &job, int job_size, int signal);

} // namespace weft::mpiexec
