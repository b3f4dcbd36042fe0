#include "tools/mpiexec/job.hpp"

#include "framework/status/server.hpp"
#include "launch/nesting.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/descendants.hpp"
#include "tools/mpiexec/guard.hpp"
#include "tools/mpiexec/rank_process.hpp"
#include "tools/mpiexec/stack_traces.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>

namespace weft::mpiexec {
namespace {

using namespace std::chrono_literals;

constexpr auto kill_interval = 100ms;
constexpr auto parent_check_interval = 500ms;

// Makes room for mpiexec's descriptors, and returns the limit that the ranks are to keep.
rlimit raise_open_file_limit(int ranks, int files_per_rank) {
  rlimit original{};
  getrlimit(RLIMIT_NOFILE, &original);
  constexpr rlim_t own_files = 28;
  const rlim_t needed = static_cast<rlim_t>(files_per_rank) * ranks + own_files;
  if (needed > original.rlim_max)
    throw Error(fmt::format("{} ranks need {} open files in mpiexec, and ulimit -Hn allows {}",
                            ranks, needed, original.rlim_max));
  const rlimit raised{.rlim_cur = original.rlim_max, .rlim_max = original.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  return original;
}

// Sends the signal, unless the process has it already as a member of mpiexec's process group.
void send_signal(pid_t process, int signal, bool group_has_it) {
  if (!group_has_it || getpgid(process) != getpgrp()) kill(process, signal);
}

} // namespace

Job::Job(const Options &options, const Placement &placement, const Origin &origin,
         Descriptor signals)
    : options_(options), placement_(placement), origin_(origin),
      signals_(loop_, std::move(signals), *this),
      output_(loop_, options.output, placement, [this] { check_output(); }),
      pmi_(loop_, *this, placement.size()) {}

void Job::run() {
  try {
    start_ranks();
  } catch (const Error &error) {
    fail({error.status(), error.what()});
  }
  output_.start();
  shared_input_.start();
  loop_.every(status::JobWatch::look_interval, [this] { look_for_deadlock(); });
  if (origin_.is_spawned()) loop_.after(parent_check_interval, [this] { check_parent(); });
  if (const auto limit = options_.timeout) loop_.after(*limit, [this, limit] { time_out(*limit); });
  reap();
  loop_.run();
  _exit(verdict_ ? verdict_->status : spawned_status_); // An output thread may never return.
}

void Job::start_ranks() {
  launch::mark_as_supervisor(placement_.size());
  const rlimit open_files =
      raise_open_file_limit(placement_.size(), descriptors_per_rank(options_));
  const std::vector<Cpus> cpus = plan_binding(options_.mapping, placement_.size());
  for (int rank = 0; rank < placement_.size(); ++rank)
    in_context(name_of_rank(rank), [&] {
      RankProcess process(options_, placement_, rank, cpus[rank]);
      process.give_pmi_socket(pmi_.connect(rank, placement_.ranks()[rank].program));
      process.send_output_to(output_);
      if (options_.input_rank == Options::every_rank)
        process.give_stream(STDIN_FILENO, shared_input_.add_rank());
      process.add_variables(services_.variables());
      process.add_variables(library_watch_.variables());
      running_ranks_[process.spawn(open_files)] = rank;
      if (options_.report_bindings) output_.post(binding_report(rank, cpus[rank]));
    });
}

// A new PMI socket, for a program whose wrapper has closed the first.
Descriptor Job::reconnect(int rank) {
  if (rank < 0 || rank >= placement_.size()) return {};
  pmi_.serve(rank); // An earlier program's `finalize` may be unread.
  if (pmi_.mpi_process(rank) != 0) return {};
  return pmi_.connect(rank, placement_.ranks()[rank].program);
}

void Job::reap() {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
    if (const auto exited = running_ranks_.extract(pid)) judge_exit(exited.mapped(), status);
    if (spawned_jobs_.erase(pid) != 0 && spawned_status_ == 0)
      spawned_status_ = exit_status(status);
  }
  if (!running_ranks_.empty()) return;
  if (pid < 0 || (!spawned_jobs_.empty() && descendants(spawned_jobs_).empty()))
    write_last_output();
  else if (in_grace_period_ && !is_saving_work())
    kill_processes();
  else
    end_processes();
  leave_if_done();
}

void Job::judge_exit(int rank, int wait_status) {
  pmi_.serve(rank); // Its `abort` or `finalize` may be unread.
  pmi_.note_exit(rank);
  output_.note_exit(rank, wait_status);
  // It may have failed because another rank is dying.
  if (!WIFSIGNALED(wait_status) && wait_status != 0) judge_dying_ranks();
  if (const std::optional<Failure> failure = failure_of_exit(rank, wait_status, stage_of(rank)))
    judge(rank, *failure);
  check_barrier();
}

Stage Job::stage_of(int rank) const {
  if (pmi_.mpi_process(rank) != 0) return Stage::in_mpi;
  return pmi_.has_finalized(rank) ? Stage::finalized : Stage::before_init;
}

// Blames a rank that a signal is killing, before it can be reaped. One with much memory takes long
// to die and closes its sockets first, so its peers would otherwise be seen to fail before it.
void Job::judge_dying_ranks() {
  if (verdict_) return;
  for (const auto &[pid, rank] : running_ranks_)
    for (const pid_t process : {pid, pmi_.mpi_process(rank)})
      if (const int status = exit_under_way(process);
          WIFSIGNALED(status) && !tolerates_death_of(rank))
        return fail(failure_of_mpi_process(rank, status));
}

void Job::check_barrier() {
  if (const std::optional<int> rank = pmi_.rank_awaited_in_vain())
    fail(failure_to_join(name_of_rank(*rank), deaths_.includes(*rank)));
}

void Job::on_join(int rank, pid_t pid) {
  if (running_ranks_.contains(pid)) return;
  // A script has started the MPI program, and may well carry on after that program's death. So the
  // program is watched by itself.
  Descriptor &watch = mpi_process_watches_[rank];
  if (watch) loop_.unwatch(watch.get());
  watch = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!watch) return;
  loop_.watch(watch.get(), [this, rank, pid] {
    loop_.unwatch(mpi_process_watches_.extract(rank).mapped().get());
    pmi_.serve(rank);
    if (pmi_.mpi_process(rank) == pid) pmi_.note_mpi_process_end(rank);
    check_mpi_process(rank, pid);
  });
}

void Job::on_hang_up(int rank) { check_mpi_process(rank, pmi_.mpi_process(rank)); }

// Fails the job if the rank's MPI process has exited, or executed another program, without
// finalizing.
void Job::check_mpi_process(int rank, pid_t mpi_process) {
  if (mpi_process == 0 || pmi_.mpi_process(rank) != mpi_process) return;
  loop_.after(wait_for_wrapper, [this, rank, mpi_process] {
    judge_dying_ranks();
    judge(rank, failure_of_mpi_process(rank, exit_under_way(mpi_process)));
  });
}

void Job::on_tell(const std::string &line) {
  if (phase_ == Phase::running && told_.insert(line).second) output_.post(line);
}

void Job::on_abort(int rank, int code, const std::string &line) {
  judge_dying_ranks();
  fail(failure_of_abort(rank, code, line));
}

void Job::on_spawn(const Launch &launch) {
  if (phase_ != Phase::running) throw Error("the job is ending");
  std::optional<std::chrono::seconds> time_left = options_.timeout;
  if (time_left) {
    const auto used = std::chrono::floor<std::chrono::seconds>(EventLoop::Clock::now() - began_);
    time_left = std::max(*time_left - used, 1s);
  }
  spawned_jobs_.insert(start_spawned_job(launch, options_, family_.descriptor(), time_left));
}

void Job::on_misuse(int rank, const std::string &offence) {
  fail({1, name_of_rank(rank) + ' ' + offence});
}

void Job::check_output() {
  written_ = written_ || output_.finished(); // First, since the last write may be the one to fail.
  if (const std::optional<Error> error = output_.error()) fail({error->status(), error->what()});
  leave_if_done();
}

void Job::leave_if_done() {
  if (!written_ || !spawned_jobs_.empty()) return;
  if (launch::tolerates_failures()) count_survivors();
  // A verdict that is still here arose while the last output was being written.
  if (verdict_ && !verdict_->line.empty() && output_.finished())
    std::fputs((verdict_->line + '\n').c_str(), stderr);
  loop_.stop();
}

void Job::look_for_deadlock() {
  if (phase_ != Phase::running || suspended_) return;
  const std::string account = watch_.look();
  if (account.empty()) return;
  options_.checks ? fail({1, account}) : output_.post("weft: " + account + status::goes_on_waiting);
}

// Ends a spawned job whose ranks have not all called MPI_Init when the spawning call gives up on
// it, since it then has no purpose.
void Job::check_parent() {
  // Asked first, since a call that succeeds closes its port too.
  const bool awaited = origin_.is_awaited();
  const auto is_outside = [this](const auto &running) {
    return stage_of(running.second) == Stage::before_init;
  };
  if (phase_ != Phase::running || std::ranges::none_of(running_ranks_, is_outside)) return;
  if (awaited) return loop_.after(parent_check_interval, [this] { check_parent(); });
  if (!verdict_) verdict_ = {.status = 0};
  end_processes();
}

void Job::time_out(std::chrono::seconds limit) {
  if (phase_ != Phase::running) return;
  std::string report = watch_.report();
  std::map<int, pid_t> outside_mpi;
  for (const auto &[pid, rank] : running_ranks_)
    if (pmi_.mpi_process(rank) == 0) outside_mpi[rank] = pid;
  for (const auto &[rank, pid] : outside_mpi) report += rank_outside_mpi(rank, pid, stage_of(rank));
  if (options_.takes_stack_traces) report += stack_traces(running_ranks_);
  if (!report.empty()) output_.post(report.substr(0, report.size() - 1));
  fail({status::timeout_status, timeout_in_words(limit)});
}

std::string Job::where() const {
  return origin_.is_spawned() ? fmt::format("in the spawned job {}, ", pmi_.job_name()) : "";
}

void Job::record(int status, const std::string &message, Reach reach) {
  if (verdict_) return;
  // The mark is text that the messages of later failures hold if this one has caused them.
  // Connected jobs will say that they have lost a rank of this job.
  const std::string mark =
      reach == Reach::family ? message : fmt::format(" of job {} ", pmi_.job_name());
  if (origin_.fail_spawn(message))
    verdict_ = {.status = 0};
  else if (const std::optional<int> first = family_.note_failure(status, message, mark))
    verdict_ = {.status = *first};
  else
    verdict_ = {.status = status, .line = fmt::format("weft: {}{}", where(), message)};
}

bool Job::tolerates_death_of(int rank) const {
  return launch::tolerates_failures() && pmi_.has_passed_fence(rank);
}

void Job::judge(int rank, const Failure &failure) {
  if (!tolerates_death_of(rank) || !(failure.is_death || deaths_.includes(rank)))
    return fail(failure);
  const std::optional<std::string> line = deaths_.note(rank, failure);
  if (line && !verdict_ && phase_ != Phase::writing) output_.post("weft: " + where() + *line);
}

// Fails the job if no rank of its whole family has survived. The ranks of a spawned job may finish
// the work of its parent, and the other way round.
void Job::count_survivors() {
  for (int rank = 0; rank < placement_.size(); ++rank)
    if (pmi_.has_finalized(rank) && !deaths_.includes(rank)) return family_.note_survivor();
  const std::optional<Failure> extinction = deaths_.extinction(placement_.size());
  if (extinction && !origin_.is_spawned() && !family_.has_survivor() && !verdict_)
    verdict_ = {.status = extinction->status, .line = "weft: " + extinction->message};
}

void Job::fail(const Failure &failure) {
  last_finding_.note(failure);
  record(failure.status, failure.message);
  if (failure.ends_job) end_processes();
}

void Job::on_interrupt(int signal) {
  record(status_for_signal(signal), interruption_in_words(signal), Reach::family);
  cut_short_ = true;
  resume();
  if (killing_ || phase_ == Phase::writing) return;
  // The job may be ending already, if a batch system's signal has reached some rank first.
  phase_ = Phase::ending;
  interruption_ = signal;
  in_grace_period_ = true;
  services_.announce_interruption();
  loop_.after(launch::grace_period(), [this] { kill_processes(); });
  // Polls, since descendants that are not children end without SIGCHLD.
  loop_.every(kill_interval, [this] { reap(); });
}

void Job::on_interrupt_traced(int signal, bool group_has_it) {
  for (const pid_t pid : spawned_jobs_) send_signal(pid, signal, group_has_it);
  if (in_grace_period_) signal_all(signal, group_has_it);
}

void Job::on_second_interrupt() {
  for (const pid_t pid : spawned_jobs_) kill(pid, parent_died_signal());
  kill_processes();
}

void Job::on_guard_killed() {
  record(status_for_signal(SIGKILL), interruption_in_words(parent_died_signal()), Reach::family);
  cut_short_ = true;
  for (const pid_t pid : spawned_jobs_) kill(pid, parent_died_signal());
  if (in_grace_period_) kill_processes();
  end_processes();
  resume();
}

void Job::on_signal_for_ranks(int signal, bool group_has_it) {
  if (signal == SIGCONT) return resume();
  if (signal != SIGTSTP) {
    for (const auto &[pid, rank] : running_ranks_) send_signal(pid, signal, group_has_it);
    return;
  }
  suspended_ = true;
  suspend_descendants();
}

void Job::resume() {
  if (std::exchange(suspended_, false)) signal_descendants(SIGCONT);
}

// Once the ranks' own processes have gone: whether a program that one of them has started is left.
bool Job::is_saving_work() const {
  return !mpi_process_watches_.empty() || descendant_may_handle(interruption_, spawned_jobs_);
}

void Job::end_processes() {
  if (phase_ != Phase::running) return;
  phase_ = Phase::ending;
  loop_.after(wait_before_terminating, [this] {
    cut_short_ = cut_short_ || !running_ranks_.empty();
    if (!in_grace_period_) terminate_processes();
  });
  loop_.after(wait_before_killing, [this] {
    if (!in_grace_period_) kill_processes();
  });
}

// Ranks that tolerate failures are stopped meanwhile, or the last would recover from the first's
// end.
void Job::terminate_processes() {
  if (!launch::tolerates_failures()) return signal_all(SIGTERM);
  for (const int signal : {SIGSTOP, SIGTERM, SIGCONT}) signal_all(signal);
}

void Job::kill_processes() {
  in_grace_period_ = false;
  if (std::exchange(killing_, true)) return;
  signal_all(SIGKILL);
  loop_.every(kill_interval, [this] { signal_all(SIGKILL); });
  loop_.after(wait_for_the_dead, [this] { write_last_output(); });
}

void Job::signal_all(int signal, bool group_has_it) {
  if (phase_ == Phase::writing) return;
  // Parents first, or shells would report the death of their children.
  const std::vector<pid_t> all = descendants(spawned_jobs_);
  for (const auto &[pid, rank] : running_ranks_) send_signal(pid, signal, group_has_it);
  for (const pid_t pid : all)
    if (!running_ranks_.contains(pid)) send_signal(pid, signal, group_has_it);
}

void Job::write_last_output() {
  if (std::exchange(phase_, Phase::writing) == Phase::writing) return;
  if (!verdict_) origin_.fail_spawn("it has ended without calling MPI_Init");
  last_finding_.write(told_);
  if (cut_short_) Output::enlarge_pipes();
  output_.finish(verdict_ ? std::exchange(verdict_->line, {}) : "");
  output_.has_written_more(); // Only what is written from now on counts.
  loop_.every(wait_for_reader, [this] {
    if (!output_.has_written_more() && cut_short_) written_ = true;
    leave_if_done();
  });
}

} // namespace weft::mpiexec
