#include "tools/mpiexec/engine_process.hpp"

#include "framework/status/server.hpp"
#include "launch/argv.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/descendants.hpp"
#include "tools/mpiexec/guard.hpp"
#include "tools/mpiexec/rank_supervisor.hpp"
#include "tools/mpiexec/signals.hpp"
#include "tools/mpiexec/text.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <deque>

namespace weft::mpiexec {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Ranks count the time-out from the end of their start-up, and report what they are doing before
// they end the job. In case they never get that far, mpiexec ends the job this much later.
std::chrono::seconds allowance_for_start_up(std::chrono::seconds timeout) {
  return std::clamp(timeout / 10, 5s, 60s);
}

// After the grace period, for the ranks' own supervisors to kill them and the engine to notice.
constexpr auto allowance_for_ending = 3s;
// A job that has failed does not wait for ever for a reader who has stopped reading.
constexpr auto wait_for_reader = 2s;

// The standard streams of a new process. It inherits those that are empty.
using StandardStreams = std::array<Descriptor, 3>;

pid_t start(Words command, const StandardStreams &streams, int kill_signal) {
  // Weft's own descriptors do not survive a fork.
  std::array<int, 3> copies{};
  for (std::size_t stream = 0; stream < streams.size(); ++stream)
    copies.at(stream) = fcntl(streams.at(stream).get(), F_DUPFD_CLOEXEC, 0);
  const std::vector<char *> words = launch::pointers_to(command);
  const pid_t parent = getpid();
  if (const pid_t child = checked(fork(), "create a process")) {
    for (const int copy : copies) close(copy);
    return child;
  }
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(copies.at(stream), stream);
  // A signal to mpiexec's process group would make some engines kill the ranks at once. But only a
  // member of that group may read the terminal.
  if (isatty(STDIN_FILENO) == 0) setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  prctl(PR_SET_PDEATHSIG, kill_signal);
  if (getppid() == parent) execv(words[0], words.data());
  dprintf(STDERR_FILENO, "weft: cannot run %s: %m\n", words[0]);
  _exit(status_not_runnable);
}

// Hydra would wait for ever for a host whose remote shell has failed.
class ShellWatch {
public:
  static constexpr auto period = 1s;

  void look(pid_t engine) {
    constexpr int looks_to_be_sure = 4;
    const int failure = unnoticed_failure_below(engine);
    looks_ = failure != 0 ? looks_ + 1 : 0;
    if (looks_ < looks_to_be_sure) return;
    kill(engine, std::exchange(failure_, failure) == 0 ? SIGTERM : SIGKILL);
  }

  void throw_if_failed() const {
    if (failure_ != 0)
      throw Error(fmt::format("the remote shell for one of the hosts has ended with status {}; "
                              "check the hosts' names, and that \"ssh HOST true\" or the --rsh "
                              "command works",
                              exit_status(failure_)));
  }

private:
  int looks_ = 0, failure_ = 0;
};

class EngineRun final : private Signals::Observer {
public:
  EngineRun(const EnginePlan &plan, std::optional<std::chrono::seconds> timeout)
      : plan_(plan), timeout_(timeout) {}

  int run() {
    // The output passes through here, so that a failure to write it is noticed.
    StandardStreams streams;
    if (isatty(STDOUT_FILENO) == 0) streams[STDOUT_FILENO] = output_.add_stream(0, STDOUT_FILENO);
    streams[STDERR_FILENO] = output_.add_stream(0, STDERR_FILENO);
    output_.intercept(status_note_prefix(plan_.job));
    engine_ = start(plan_.command, std::exchange(streams, {}), plan_.kill_signal);
    output_.start();
    loop_.every(ShellWatch::period, [this] {
      if (!wait_status_) shells_.look(engine_);
    });
    if (timeout_)
      loop_.after(*timeout_ + allowance_for_start_up(*timeout_), [this] {
        if (!wait_status_) fail(out_of_time());
      });
    loop_.run();

    if (verdict_) throw Error(*verdict_);
    shells_.throw_if_failed();
    if (const int status = output_.intercepted_number(); status != 0 && *wait_status_ == 0)
      throw Error("the ranks have received a signal, and one of them has then failed", status);
    return exit_status(*wait_status_);
  }

private:
  Error out_of_time() const { return Error(timeout_in_words(*timeout_), status::timeout_status); }

  void fail(const Error &error) {
    if (!verdict_) verdict_ = error;
    kill_engine();
  }

  void kill_engine() const {
    if (wait_status_) return;
    kill(engine_, plan_.kill_signal);
    kill(engine_, SIGCONT);
  }

  void on_child_exit() override {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == engine_) finish(status);
      if (pid != signal_sender_) continue;
      signal_sender_ = 0;
      // Slurm starts nothing in a job that it is cancelling, whose ranks it has signalled itself.
      if (status != 0 && !wait_status_ && !verdict_)
        output_.post(fmt::format("weft: a signal may not have reached all ranks: {} has failed to "
                                 "start a process on each host",
                                 plan_.command.front()));
      send_next_signal();
    }
  }

  void finish(int wait_status) {
    wait_status_ = wait_status;
    if (timeout_ && wait_status != 0 && Clock::now() - began_ >= *timeout_) fail(out_of_time());
    if (verdict_ || wait_status != 0) Output::make_room();
    output_.finish("");
    loop_.every(wait_for_reader, [this] {
      const std::uint64_t written = output_.bytes_written();
      if (std::exchange(written_at_last_look_, written) == written &&
          (verdict_ || *wait_status_ != 0))
        loop_.stop();
    });
  }

  void check_output() {
    const bool finished = output_.finished();
    if (const std::optional<Error> error = output_.error()) fail(*error);
    if (finished) loop_.stop();
  }

  void on_interrupt(int signal, bool from_terminal) override {
    if (!verdict_) verdict_.emplace(interruption_in_words(signal), status_for_signal(signal));
    const bool engine_has_it = from_terminal && getpgid(engine_) == getpgrp();
    if (!engine_has_it) send_to_ranks(signal);
    loop_.after(launch::grace_period() + allowance_for_ending, [this] { kill_engine(); });
  }

  void on_second_interrupt() override { kill_engine(); }

  void on_guard_killed() override {
    fail(Error(interruption_in_words(parent_died_signal()), status_for_signal(SIGKILL)));
  }

  void on_signal_for_ranks(int signal, bool /*group_has_it*/) override {
    if (signal == SIGTSTP) suspended_ = true;
    if (signal == SIGCONT && !std::exchange(suspended_, false)) return;
    send_to_ranks(signal);
  }

  void send_to_ranks(int signal) {
    if (wait_status_) return;
    if (signal != SIGTSTP) kill(engine_, SIGCONT); // The terminal may have stopped it.
    if (std::ranges::count(plan_.forwarded_signals, signal) != 0) {
      kill(engine_, signal);
    } else {
      unsent_signals_.push_back(signal);
      send_next_signal();
    }
  }

  // One at a time, since SIGCONT must not overtake SIGTSTP.
  void send_next_signal() {
    if (signal_sender_ != 0 || unsent_signals_.empty() || wait_status_) return;
    StandardStreams streams;
    for (Descriptor &stream : streams) stream = Descriptor(open("/dev/null", O_RDWR | O_CLOEXEC));
    signal_sender_ =
        start(plan_.signal_command(unsent_signals_.front()), streams, plan_.kill_signal);
    unsent_signals_.pop_front();
  }

  const EnginePlan &plan_;
  std::optional<std::chrono::seconds> timeout_;
  Clock::time_point began_ = Clock::now();
  Descriptor signal_descriptor_ = fork_supervisor(); // Before any other descriptor is opened.
  EventLoop loop_;
  Signals signals_{loop_, std::move(signal_descriptor_), *this};
  Output output_{loop_, Labels::none, [this] { check_output(); }};
  ShellWatch shells_;
  pid_t engine_ = 0;
  std::optional<int> wait_status_;
  std::optional<Error> verdict_;
  pid_t signal_sender_ = 0; // The run of the engine that is delivering a signal.
  std::deque<int> unsent_signals_;
  bool suspended_ = false;
  std::uint64_t written_at_last_look_ = 0;
};

} // namespace

int run_engine(const EnginePlan &plan, std::optional<std::chrono::seconds> timeout) {
  // Never destroyed, since one of its threads may be stuck in writing.
  static EngineRun &run = *new EngineRun(plan, timeout);
  return run.run();
}

} // namespace weft::mpiexec
