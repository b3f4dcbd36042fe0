#pragma once

#include "tools/mpiexec/placement.hpp"
#include "tools/mpiexec/remote/uplink.hpp"
#include "tools/status_client/job_watch.hpp"

namespace weft::mpiexec {

// Tells mpiexec every few seconds that this host is alive, and whether all its ranks are stuck.
//
// Only one of the host's supervisors does so: the one that holds a certain socket's name. Another
// takes the name when that one has exited.
class Heartbeat {
public:
  Heartbeat(EventLoop &loop, Uplink &uplink, const std::string &job, const Placement &placement,
            int rank);

  // Ranks can be asked once their job's name is known, which is the engine's name for it.
  void watch_ranks(std::string_view job_name) { watch_.emplace(job_name, ranks_here_); }

  // Slurm suspends a job by SIGTSTP, and then by SIGSTOP, which also stops the supervisors.
  void note_suspension(bool is_suspended);

private:
  void beat();

  Uplink &uplink_;
  std::string lock_address_;
  Descriptor lock_;
  bool is_suspended_ = false;
  std::set<int> ranks_here_;
  std::optional<status::JobWatch> watch_;
};

} // namespace weft::mpiexec
