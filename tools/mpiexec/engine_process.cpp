#include "tools/mpiexec/engine_process.hpp"

#include "framework/status/server.hpp"
#include "tools/mpiexec/descendants.hpp"
#include "tools/mpiexec/guard.hpp"
#include "tools/mpiexec/rank_process.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace weft::mpiexec {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Ranks keep the time from the end of their start-up, and report before they end the job. This
// much later mpiexec ends it, in case they never got that far.
std::chrono::seconds allowance_for_start_up(std::chrono::seconds timeout) {
  return std::clamp(timeout / 10, 5s, 60s);
}

pid_t start(Words &command, const sigset_t &mask) {
  const pid_t parent = getpid();
  if (const pid_t child = checked(fork(), "create a process")) return child;
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() == parent)
    checked(execv(command[0].c_str(), pointers_to(command).data()), "run " + command[0]);
  _exit(1);
}

// Hydra would wait for ever for a host whose remote shell has failed.
class ShellWatch {
public:
  static constexpr timespec period{.tv_sec = 1};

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

} // namespace

int run_engine(Words command, std::optional<std::chrono::seconds> timeout) {
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t signals = handled_signals();
  sigaddset(&signals, SIGALRM);
  sigset_t original;
  sigprocmask(SIG_BLOCK, &signals, &original);
  const Clock::time_point began = Clock::now();
  const pid_t engine = start(command, original);
  if (timeout) alarm((*timeout + allowance_for_start_up(*timeout)).count());

  int interruption = 0;
  int wait_status = 0;
  ShellWatch shells;
  while (waitpid(engine, &wait_status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = sigtimedwait(&signals, &info, &ShellWatch::period);
    if (signal < 0 && errno == EAGAIN) shells.look(engine);
    if (signal < 0 || signal == SIGCHLD) continue;
    if (interruption == 0 && signal != SIGUSR1 && signal != SIGUSR2) interruption = signal;
    if (signal == SIGALRM)
      kill(engine, SIGTERM);
    else if (info.si_code != SI_KERNEL || signal == SIGHUP) // The terminal signals it itself.
      kill(engine, signal);
  }

  if (interruption != 0 && interruption != SIGALRM)
    throw Error(interruption_in_words(interruption), status_for_signal(interruption));
  shells.throw_if_failed();
  if (timeout && Clock::now() - began >= *timeout && (wait_status != 0 || interruption != 0))
    throw Error(timeout_in_words(*timeout), status::timeout_status);
  return exit_status(wait_status);
}

} // namespace weft::mpiexec
