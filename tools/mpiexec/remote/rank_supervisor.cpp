#include "tools/mpiexec/remote/rank_supervisor.hpp"

#include "framework/host/local_socket.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/descendants.hpp"
#include "tools/mpiexec/guard.hpp"
#include "tools/mpiexec/library_watch.hpp"
#include "tools/mpiexec/output.hpp"
#include "tools/mpiexec/rank_services.hpp"
#include "tools/mpiexec/remote/heartbeat.hpp"
#include "tools/mpiexec/remote/notes.hpp"
#include "tools/mpiexec/remote/report_server.hpp"
#include "tools/mpiexec/remote/standard_input.hpp"
#include "tools/mpiexec/stack_traces.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <thread>

namespace weft::mpiexec {
namespace {

using namespace std::chrono_literals;

// How long a supervisor waits for its own copy of a signal for the whole job, which may reach the
// rank first.
constexpr auto wait_for_engine = 100ms;
constexpr auto look_interval = 100ms;

std::string supervisor_name(const std::string &job, int rank) {
  return fmt::format("{}-{}", job, rank);
}

// -1 under a launch engine that speaks PMIx.
int engine_socket() { return pmi::parse_integer(environment_value("PMI_FD")).value_or(-1); }

// Hydra kills all ranks when one's socket closes without PMI's `finalize`.
void send_pmi_finalize() {
  constexpr std::string_view line = "cmd=finalize\n";
  if (send(engine_socket(), line.data(), line.size(), MSG_NOSIGNAL) < 0) return;
  pollfd answer{.fd = engine_socket(), .events = POLLIN};
  poll(&answer, 1, 1000);
}

[[noreturn]] void end_with_engine() {
  kill_all_descendants();
  _exit(1);
}

class RankSupervisor final : private ReportServer::Observer {
public:
  RankSupervisor(const SupervisedRank &rank, Descriptor signals)
      : rank_(rank), signals_(std::move(signals)) {}

  [[noreturn]] void run() {
    start_rank();
    // Leave the process group of the guard and the rank, so that this process survives to clean up
    // when an engine kills that group.
    setpgid(0, 0);
    loop_.watch(signals_.get(), [this] { take_signals(); });
    loop_.run();
    if (reports_.stage() == Stage::in_mpi) send_pmi_finalize();
    _exit(0);
  }

private:
  void start_rank() {
    const Placement &placement = rank_.placement;
    const Cpus cpus = plan_binding(rank_.options.mapping, placement, rank_.rank);
    RankProcess process(rank_.options, placement, rank_.rank, cpus);
    if (!rank_.options.output.stays_on_hosts) {
      process.give_stream(STDOUT_FILENO, uplink_.add_stream(frames::Stream::output));
      process.give_stream(STDERR_FILENO, uplink_.add_stream(frames::Stream::errors));
    } else {
      process.send_output_to(
          files_.emplace(loop_, rank_.options.output, placement, [this] { check_files(); }));
    }
    if (rank_.rank == 0) process.give_stream(STDIN_FILENO, input_.start());
    process.add_variables(services_.variables());
    process.add_variables(library_watch_.variables());
    if (rank_.options.report_bindings)
      uplink_.note("cmd=tell text=" + pmi::to_hex(binding_report(rank_.rank, cpus)));
    rlimit open_files{};
    getrlimit(RLIMIT_NOFILE, &open_files);
    child_ = process.spawn(open_files);
    if (files_) files_->start();
    uplink_.note(fmt::format("cmd=started pid={} host={}", child_, pmi::to_hex(this_hostname())));
  }

  // ---- Signals ----

  // A signal from the engine reaches both the rank and the guard, which relays it here. One that
  // `signal_supervisors` relays has not reached the rank, and is passed on.
  void take_signals() {
    signalfd_siginfo info{};
    while (read(signals_.get(), &info, sizeof info) > 0) {
      const bool relayed = static_cast<int>(info.ssi_signo) == relay_signal();
      const int signal = relayed ? info.ssi_int : static_cast<int>(info.ssi_signo);
      if (signal == parent_died_signal()) {
        if (!is_finishing_) uplink_.note("cmd=orphaned");
        end_with_engine();
      }
      if (is_interrupt(signal) && interruption_ == 0) begin_grace_period(signal);
      if (is_lingering_ && (signal == notes::release_signal || is_interrupt(signal))) loop_.stop();
      if (signal == SIGTSTP || signal == SIGCONT) heartbeat_.note_suspension(signal == SIGTSTP);
      if (relayed && static_cast<pid_t>(info.ssi_pid) != getppid()) pass_on(signal);
    }
    reap();
  }

  void begin_grace_period(int signal) {
    interruption_ = signal;
    services_.announce_interruption();
    signal_descendants(SIGCONT); // The job may be suspended.
    // Polls, since descendants that are not children end without SIGCHLD.
    loop_.every(look_interval, [this] { reap(); });
    loop_.after(rank_.grace_period, [this] { kill_leftovers(); });
  }

  void pass_on(int signal) {
    if (signal == stack_trace_signal())
      return uplink_.note("cmd=stacks text=" +
                          pmi::to_hex(child_ != 0 ? stack_traces({{child_, rank_.rank}}) : ""));
    if (signal == SIGTSTP) return suspend_descendants();
    if (signal == SIGCONT || is_interrupt(signal)) return signal_descendants(signal);
    if (child_ != 0) kill(child_, signal);
  }

  // ---- The rank's end ----

  void on_report(const pmi::WireMessage &report) override {
    if (report.command() == "joined") heartbeat_.watch_ranks(report.decoded("job"));
    has_spawned_ = has_spawned_ || report.command() == "spawns";
    if (report.command() == "abort")
      fail(failure_of_abort(rank_.rank, report.number("exitcode", 1), report.decoded("text")));
    else
      uplink_.note(report.line());
  }

  void on_hang_up(pid_t mpi_process) override {
    loop_.after(wait_for_wrapper, [this, mpi_process] {
      if (child_ != 0) fail(failure_of_mpi_process(rank_.rank, exit_under_way(mpi_process)));
    });
  }

  void reap() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      if (pid != child_) continue;
      child_ = 0;
      wait_status_ = status;
      const bool may_be_interrupted = WIFSIGNALED(status) && is_interrupt(WTERMSIG(status));
      loop_.after(may_be_interrupted && interruption_ == 0 ? wait_for_engine : 0ms,
                  [this, status] { judge_exit(status); });
    }
    if (!is_judged_) return;
    if (pid < 0) return finish();
    // A job that the rank has spawned outlives it, and writes to its streams.
    if (interruption_ != 0 ? !descendant_may_handle(interruption_) : !has_spawned_) end_leftovers();
  }

  void judge_exit(int wait_status) {
    reports_.serve();
    if (const auto failure = failure_of_exit(rank_.rank, wait_status, reports_.stage()))
      fail(*failure);
    is_judged_ = true;
    reap();
  }

  void fail(const Failure &failure) {
    if (!std::exchange(has_failed_, true)) uplink_.note(notes::failed(failure, interruption_ != 0));
  }

  void end_leftovers() {
    if (std::exchange(is_ending_leftovers_, true)) return;
    loop_.after(wait_before_terminating, [] { signal_descendants(SIGTERM); });
    loop_.after(wait_before_killing, [this] { kill_leftovers(); });
  }

  void kill_leftovers() {
    signal_descendants(SIGKILL);
    loop_.every(look_interval, [] { signal_descendants(SIGKILL); });
    loop_.after(wait_for_the_dead, [this] { finish(); });
  }

  void finish() {
    if (std::exchange(is_finishing_, true)) return;
    files_ ? files_->finish("") : leave();
  }

  void check_files() {
    const bool finished = files_->finished();
    if (const std::optional<Error> error = files_->error())
      fail({error->status(), fmt::format("{}: {}", name_of_rank(rank_.rank), error->what())});
    if (finished) leave();
  }

  void leave() {
    uplink_.note(fmt::format("cmd=ended status={}", wait_status_));
    uplink_.close([this] { rank_.awaits_release ? linger() : loop_.stop(); });
  }

  // Stays until mpiexec sends notes::release_signal. After an interrupt it stays only briefly: a
  // batch system may pass on no more signals, and Slurm's PMIx kills all ranks a second after one
  // has died, unless its task has ended.
  void linger() {
    if (!std::exchange(is_lingering_, true) && interruption_ != 0)
      loop_.after(wait_for_engine, [this] { loop_.stop(); });
  }

  const SupervisedRank &rank_;
  Descriptor signals_;
  std::string name_ = supervisor_name(rank_.job, rank_.rank);
  EventLoop loop_;
  Uplink uplink_{loop_, rank_.rank, end_with_engine};
  InputReceiver input_{loop_, uplink_};
  RankServices services_{
      loop_, name_, [](int) { return Descriptor(fcntl(engine_socket(), F_DUPFD_CLOEXEC, 0)); }};
  ReportServer reports_{loop_, *this, name_, rank_.rank, rank_.placement.size()};
  Heartbeat heartbeat_{loop_, uplink_, rank_.job, rank_.placement, rank_.rank};
  LibraryWatch library_watch_{loop_, rank_.options.abi, [this](const std::string &message) {
                                fail({1, message});
                              }};
  std::optional<Output> files_;
  pid_t child_ = 0;      // Zero once it has been reaped.
  int wait_status_ = -1; // The rank's, from then on.
  int interruption_ = 0; // The signal, once there has been one.
  bool has_spawned_ = false, has_failed_ = false;
  bool is_judged_ = false, is_ending_leftovers_ = false, is_finishing_ = false,
       is_lingering_ = false;
};

} // namespace

void supervise(const SupervisedRank &rank) {
  constexpr const char *name = "weft-rank";
  prctl(PR_SET_NAME, name);
  RankSupervisor(rank, fork_supervisor(name)).run();
}

void fail_remote_rank(int rank, const Failure &failure) {
  std::string bytes;
  frames::encode(bytes, rank, frames::Stream::notes,
                 notes::failed(failure, false) + "\ncmd=ended\n");
  frames::prepare_stream(0);
  frames::write_out(bytes);
  _exit(0);
}

void signal_supervisors(const std::string &job, int job_size, int signal) {
  // The job may be only just starting on this host, or may have ended here.
  constexpr int most_attempts = 10;
  bool found = false;
  for (int attempt = 0; attempt < most_attempts && !found; ++attempt) {
    if (attempt > 0) std::this_thread::sleep_for(look_interval);
    for (int rank = 0; rank < job_size; ++rank) {
      const Descriptor connection =
          host::local_socket::connect(launch::address_of_supervisor(supervisor_name(job, rank)));
      if (!connection) continue;
      relay(signal, peer_process(connection));
      found = true;
    }
  }
}

} // namespace weft::mpiexec
