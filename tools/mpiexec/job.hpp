#pragma once

#include "tools/mpiexec/deaths.hpp"
#include "tools/mpiexec/failure.hpp"
#include "tools/mpiexec/family.hpp"
#include "tools/mpiexec/last_finding.hpp"
#include "tools/mpiexec/library_watch.hpp"
#include "tools/mpiexec/output.hpp"
#include "tools/mpiexec/placement.hpp"
#include "tools/mpiexec/pmi_server.hpp"
#include "tools/mpiexec/rank_services.hpp"
#include "tools/mpiexec/shared_input.hpp"
#include "tools/mpiexec/signals.hpp"
#include "tools/status_client/job_watch.hpp"

#include <set>

namespace weft::mpiexec {

// Starts the ranks on this host and sees the job to its end.
//
// The first thing that goes wrong is the verdict: it alone is printed, and it gives the exit
// status. Its consequences, such as other ranks' aborts and deaths, are not reported. A job is
// running, then ending until its last process has gone, then writing its last output. A signal from
// the user leaves the ranks a grace period, during which no failure ends them. Jobs that this one
// has spawned outlive it, unless the user has ended it; mpiexec waits for them.
class Job final : private PmiServer::Observer, private Signals::Observer {
public:
  // `signals` comes from fork_supervisor().
  Job(const Options &options, const Placement &placement, const Origin &origin, Descriptor signals);

  // Exits this process with the job's status.
  [[noreturn]] void run();

private:
  struct Verdict {
    int status;
    std::string line;
  };
  enum class Phase { running, ending, writing };
  enum class Reach { job, family }; // Which jobs a failure affects.

  void start_ranks();
  Descriptor reconnect(int rank);
  void reap();
  void judge_exit(int rank, int wait_status);
  void judge_dying_ranks();
  void check_barrier();
  void check_mpi_process(int rank, pid_t mpi_process);
  void check_output();
  void leave_if_done();
  void look_for_deadlock();
  void check_parent();
  void time_out(std::chrono::seconds limit);

  void on_join(int rank, pid_t pid) override;
  void on_barrier_entered() override { check_barrier(); }
  void on_tell(const std::string &line) override;
  void on_abort(int rank, int code, const std::string &line) override;
  void on_spawn(const Launch &launch) override;
  void on_hang_up(int rank) override;
  void on_misuse(int rank, const std::string &offence) override;

  void on_child_exit() override { reap(); }
  void on_interrupt(int signal) override;
  void on_interrupt_traced(int signal, bool group_has_it) override;
  void on_second_interrupt() override;
  void on_guard_killed() override;
  void on_signal_for_ranks(int signal, bool group_has_it) override;

  Stage stage_of(int rank) const;
  std::string where() const;
  void record(int status, const std::string &message, Reach reach = Reach::job);
  void fail(const Failure &failure);
  void judge(int rank, const Failure &failure);
  bool tolerates_death_of(int rank) const;
  void count_survivors();
  void end_processes();
  void terminate_processes();
  void kill_processes();
  bool is_saving_work() const;
  void resume();
  void signal_all(int signal, bool group_has_it = false);
  void write_last_output();

  const Options &options_;
  const Placement &placement_;
  const Origin &origin_;
  Family family_{origin_.family};
  EventLoop::Clock::time_point began_ = EventLoop::Clock::now();
  EventLoop loop_;
  Signals signals_;
  RankServices services_{loop_, new_supervisor_name(),
                         [this](int rank) { return reconnect(rank); }};
  LibraryWatch library_watch_{loop_, options_.abi, [this](const std::string &message) {
                                fail({1, message});
                              }};
  Output output_;
  SharedInput shared_input_;
  PmiServer pmi_;
  status::JobWatch watch_{pmi_.job_name()};

  std::map<pid_t, int> running_ranks_;
  std::set<pid_t> spawned_jobs_;                  // Their mpiexecs.
  std::map<int, Descriptor> mpi_process_watches_; // By rank.
  std::set<std::string> told_;
  Deaths deaths_;
  std::optional<Verdict> verdict_;
  LastFinding last_finding_{options_.findings_file};
  Phase phase_ = Phase::running;
  int interruption_ = 0; // The signal from the user, once it has reached the ranks.
  bool in_grace_period_ = false;
  bool killing_ = false;
  bool suspended_ = false;
  bool written_ = false;   // Its output is out, or has been given up.
  int spawned_status_ = 0; // That of the first spawned job to fail.
  bool cut_short_ = false; // It was interrupted, or had to end running ranks.
};

} // namespace weft::mpiexec
