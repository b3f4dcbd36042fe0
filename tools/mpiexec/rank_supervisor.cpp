#include "tools/mpiexec/rank_supervisor.hpp"

#include "framework/host/local_socket.hpp"
#include "launch/output_drain.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/abi.hpp"
#include "tools/mpiexec/descendants.hpp"
#include "tools/mpiexec/guard.hpp"
#include "tools/mpiexec/output.hpp"
#include "tools/mpiexec/rank_services.hpp"
#include "tools/mpiexec/text.hpp"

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

// Peers wait half a second before they report a lost rank. These two together must be shorter.
constexpr auto look_interval = 250ms;
// A launch engine that is ending the job may reach the rank before its supervisor. That death must
// not be reported.
constexpr auto wait_for_engine = 100ms;

std::string supervisor_name(const std::string &job, int rank) {
  return fmt::format("{}-{}", job, rank);
}

// -1 under a launch engine that speaks PMIx.
int engine_socket() { return pmi::parse_integer(environment_value("PMI_FD")).value_or(-1); }

void tell_engine(const std::string &line) {
  send(engine_socket(), line.data(), line.size(), MSG_NOSIGNAL);
}

// Hydra ends the job when a rank's socket closes without PMI's `finalize`.
void say_goodbye_for_rank() {
  if (engine_socket() < 0) return;
  tell_engine("cmd=finalize\n");
  pollfd answer{.fd = engine_socket(), .events = POLLIN};
  poll(&answer, 1, 1000);
}

// Launch engines signal all processes of a rank, so only a signal that is relayed needs passing on.
class RankSupervisor {
public:
  RankSupervisor(const Options &options, int rank, const std::string &job,
                 std::chrono::nanoseconds grace_period)
      : options_(options), rank_(rank), job_(job), grace_period_(grace_period),
        services_(loop_, supervisor_name(job, rank),
                  [](int) { return Descriptor(fcntl(engine_socket(), F_DUPFD_CLOEXEC, 0)); }) {}

  [[noreturn]] void run(RankProcess &process) {
    loop_.watch(signals_.get(), [this] { take_signals(); });
    if (!options_.output_directory.empty()) {
      output_.emplace(loop_, Labels::none, [this] { check_output(); });
      process.send_output_to(*output_);
    }
    process.add_variables(services_.variables());
    process.add_variables(library_watch_.variables());
    rlimit open_files{};
    getrlimit(RLIMIT_NOFILE, &open_files);
    child_ = process.spawn(open_files);
    if (output_) output_->start();
    loop_.every(look_interval, [this] { look(); });
    loop_.run();
    const int status = exit_status(*wait_status_);
    if (!job_is_interrupted_) _exit(status);
    // A failure would have the engine kill the ranks that are still saving their work.
    if (status != 0) dprintf(STDERR_FILENO, "%s%d\n", status_note_prefix(job_).c_str(), status);
    say_goodbye_for_rank();
    _exit(0);
  }

private:
  void take_signals() {
    signalfd_siginfo info{};
    while (read(signals_.get(), &info, sizeof info) > 0) {
      const bool relayed = static_cast<int>(info.ssi_signo) == relay_signal();
      const int signal = relayed ? info.ssi_int : static_cast<int>(info.ssi_signo);
      if (is_interrupt(signal) && interruption_ == 0) begin_grace_period(signal);
      if (is_interrupt(signal) && (relayed || is_engines(info))) job_is_interrupted_ = true;
      if (relayed) pass_on(signal);
    }
    look();
  }

  // A launch engine's daemon passes on what mpiexec, or a batch system, has sent to the whole job.
  // A signal from anyone else may be for this rank alone, whose failure must then end the job.
  static bool is_engines(const signalfd_siginfo &info) {
    return static_cast<pid_t>(info.ssi_pid) == getppid();
  }

  void begin_grace_period(int signal) {
    interruption_ = signal;
    services_.announce_interruption();
    signal_descendants(SIGCONT); // The job may be suspended.
    loop_.after(grace_period_,
                [this] { loop_.every(wait_for_engine, [] { signal_descendants(SIGKILL); }); });
  }

  void pass_on(int signal) const {
    if (signal == SIGTSTP) return suspend_descendants();
    if (signal == SIGCONT || is_interrupt(signal)) return signal_descendants(signal);
    if (!wait_status_) kill(child_, signal);
  }

  void look() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
      if (pid == child_) wait_status_ = status;
    if (interruption_ != 0) {
      if (wait_status_ && !descendant_heeds(interruption_)) finish();
      return;
    }
    // A rank with much memory takes long to die.
    status = wait_status_ ? *wait_status_ : exit_under_way(child_);
    if (WIFSIGNALED(status))
      loop_.after(wait_for_engine, [this, status] { report_death(WTERMSIG(status)); });
    else if (wait_status_)
      finish();
  }

  void report_death(int signal) {
    if (interruption_ == 0)
      fail(status_for_signal(signal), fmt::format("rank {} on {} was killed by {}", rank_,
                                                  this_hostname(), describe_signal(signal)));
  }

  void fail(int status, const std::string &message) {
    signal_descendants(SIGKILL);
    output_.reset(); // That writes the rank's last lines.
    fail_remote_rank(status, message);
  }

  void finish() {
    if (output_)
      output_->finish("");
    else
      loop_.stop();
  }

  void check_output() {
    const bool finished = output_->finished();
    if (const std::optional<Error> error = output_->error())
      fail(error->status(),
           fmt::format("rank {} on {}: {}", rank_, this_hostname(), error->what()));
    if (finished) loop_.stop();
  }

  const Options &options_;
  int rank_;
  std::string job_;
  std::chrono::nanoseconds grace_period_;
  Descriptor signals_ = receive_signals();
  EventLoop loop_;
  RankServices services_;
  LibraryWatch library_watch_{loop_, options_.abi,
                              [this](const std::string &message) { fail(1, message); }};
  std::optional<Output> output_;
  pid_t child_ = 0;
  std::optional<int> wait_status_;
  int interruption_ = 0;            // The signal, once there has been one.
  bool job_is_interrupted_ = false; // It was sent to the whole job.
};

} // namespace

void supervise_rank(RankProcess &process, const Options &options, int rank, const std::string &job,
                    std::chrono::nanoseconds grace_period) {
  prctl(PR_SET_NAME, "weft-rank");
  adopt_orphans();
  RankSupervisor(options, rank, job, grace_period).run(process);
}

void fail_remote_rank(int status, const std::string &message) {
  std::fputs(("weft: " + message + '\n').c_str(), stderr);
  pmi::let_launcher_read_output();
  // Hydra would leave the other ranks waiting for this one, or mix their statuses with its own.
  // Slurm, which sets PMI_JOBID, ends the job for the status alone, and keeps it.
  if (environment_value("PMI_JOBID").empty())
    tell_engine(fmt::format("cmd=abort exitcode={}\n", status));
  _exit(status);
}

void signal_supervisors(const std::string &job, int job_size, int signal) {
  // The job may be only just starting on this host, or may have ended here.
  constexpr int most_attempts = 10;
  bool found = false;
  for (int attempt = 0; attempt < most_attempts && !found; ++attempt) {
    if (attempt > 0) std::this_thread::sleep_for(wait_for_engine);
    for (int rank = 0; rank < job_size; ++rank) {
      const Descriptor line =
          host::local_socket::connect(launch::address_of_supervisor(supervisor_name(job, rank)));
      ucred peer{};
      socklen_t size = sizeof peer;
      if (!line || getsockopt(line.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) continue;
      relay(signal, peer.pid);
      found = true;
    }
  }
}

} // namespace weft::mpiexec
