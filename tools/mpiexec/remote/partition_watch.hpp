#pragma once

#include "tools/mpiexec/deaths.hpp"
#include "tools/mpiexec/event_loop.hpp"
#include "tools/mpiexec/remote/roster.hpp"

namespace weft::mpiexec {

// Tells a dead host from a network partition, under --with-ft.
//
// A rank, the witness, reports each peer on another host that it takes for dead. If that peer is
// alive, each would go on without the other, and the survivors would no longer agree. So a report
// that mpiexec finds to be wrong must end the job.
class PartitionWatch {
public:
  PartitionWatch(EventLoop &loop, const Placement &placement, const Roster &roster,
                 const Deaths &deaths, std::function<void(int host)> on_dead_host,
                 std::function<void(const Failure &)> on_partition)
      : loop_(loop), placement_(placement), roster_(roster), deaths_(deaths),
        on_dead_host_(std::move(on_dead_host)), on_partition_(std::move(on_partition)) {}

  // These take the notes `lost` and `left`.
  void note_loss(int witness, int rank, bool is_silent);
  void note_finalize(int rank);

private:
  void report_partition(int one, int other);

  EventLoop &loop_;
  const Placement &placement_;
  const Roster &roster_;
  const Deaths &deaths_;
  std::function<void(int host)> on_dead_host_;
  std::function<void(const Failure &)> on_partition_;
  std::set<std::pair<int, int>> losses_; // A rank that has been taken for dead, and its witness.
};

} // namespace weft::mpiexec
