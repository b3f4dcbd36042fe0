#pragma once

#include "tools/mpiexec/failure.hpp"
#include "tools/mpiexec/placement.hpp"
#include "tools/status_client/deadlock.hpp"

#include "launch/pmi_wire.hpp"

namespace weft::mpiexec {

// What mpiexec knows of the ranks and hosts of a job under an engine, from their supervisors'
// notes. It has no clock, and does nothing by itself.
class Roster {
public:
  explicit Roster(const Placement &placement);

  void hear_from(int rank);
  void take(int rank, const pmi::WireMessage &note);

  // "rank 3 on node7"
  std::string name_of(int rank) const;

  // Whether the rank has been through the first fence of MPI_Init.
  bool has_passed_fence(int rank) const { return ranks_[rank].has_passed_fence; }
  bool has_ended(int rank) const { return ranks_[rank].has_ended; }
  bool has_left(int rank) const { return ranks_[rank].stage == Stage::finalized; }
  bool is_in_mpi(int rank) const { return !has_ended(rank) && ranks_[rank].stage == Stage::in_mpi; }
  // For a rank whose supervisor will never say so.
  void note_end(int rank);
  bool has_begun() const { return has_begun_; }
  bool have_all_ended() const { return running_ == 0; }
  // The hosts with a rank that has yet to start.
  std::vector<int> starting_hosts() const;
  // The hosts with a rank that has not ended.
  std::vector<int> busy_hosts() const;
  // The busy hosts that have missed no heartbeat.
  std::vector<int> answering_hosts() const;
  // Grows whenever anything comes from the host.
  std::uint64_t frames_from(int host) const { return hosts_[host].frames; }
  bool is_starting(int host) const { return hosts_[host].unstarted != 0; }

  // Counts one second, and returns the busy hosts that have now been silent for `limit`. For a host
  // that is starting, the time counts from the last start of any rank of the job.
  std::vector<int> count_silence(std::chrono::seconds limit);

  // The sum of the hosts' last heartbeats, if each has said that all its ranks are stuck.
  std::optional<status::Stall> stall() const;

  // A rank that has ended while others wait for it in MPI_Init.
  std::optional<int> rank_awaited_in_vain() const;

  // A line for each running rank that is not in MPI, and so cannot be asked what it does.
  std::string ranks_outside_mpi() const;

private:
  struct Rank {
    pid_t pid = 0;
    int rounds = 0; // How often it has joined the job.
    Stage stage = Stage::before_init;
    bool has_started = false, has_passed_fence = false, has_ended = false;
  };
  struct Host {
    std::string name; // Its own name for itself.
    int unstarted = 0, running = 0;
    std::chrono::seconds silence{};
    std::uint64_t frames = 0;
    bool is_suspended = false;
    std::optional<status::Stall> stall;
  };

  Host &host_of(int rank) { return hosts_[placement_.ranks()[rank].host]; }

  const Placement &placement_;
  std::vector<Rank> ranks_;
  std::vector<Host> hosts_;
  int running_;
  int rounds_begun_ = 0, rounds_met_ = 0;
  std::optional<int> earliest_ended_; // Of the ranks that have ended, one with the fewest rounds.
  bool has_begun_ = false, has_new_rank_ = false;
};

} // namespace weft::mpiexec
