#include "tools/mpiexec/guard.hpp"

#include "tools/mpiexec/descendants.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>
#include <string_view>

namespace weft::mpiexec {
namespace {

sigset_t handled_signals() {
  sigset_t signals = signal_set({SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP,
                                 SIGCONT, parent_died_signal(), relay_signal()});
  struct sigaction on_hang_up {};
  sigaction(SIGHUP, nullptr, &on_hang_up);
  if (on_hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP); // As nohup asks.
  return signals;
}

void block_signals() {
  std::signal(SIGCHLD, SIG_DFL); // If it were ignored, exit statuses would be lost.
  sigset_t blocked = handled_signals();
  // With these two blocked, a write that cannot be done fails, and is reported.
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
}

// Changes the process name and argv[0], so that killing mpiexec by either reaches only the guard.
// The supervisor then survives to clean up, and does not take the signal for one that the ranks
// have had too.
void rename_process(const char *name) {
  prctl(PR_SET_NAME, name);
  const std::size_t room = std::strlen(program_invocation_name); // That is argv[0].
  std::memset(program_invocation_name, 0, room);
  std::string_view(name).copy(program_invocation_name, room);
}

bool is_continued() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGCONT) == 1;
}

// Returns after SIGCONT. The supervisor itself runs on, and sees that the ranks stop.
void suspend(pid_t supervisor) {
  if (is_continued()) return;
  // SIGTSTP is blocked here, so it stays pending, and a SIGCONT that comes early cancels it.
  raise(SIGTSTP);
  relay(SIGTSTP, supervisor);
  const sigset_t stop = signal_set({SIGTSTP});
  sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
  // Linux discards SIGTSTP where no shell controls the process group, as in a batch job.
  if (!is_continued()) raise(SIGSTOP);
}

[[noreturn]] void guard(pid_t supervisor) {
  const sigset_t signals = handled_signals();
  int status = 0;
  while (waitpid(supervisor, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal == SIGTSTP)
      suspend(supervisor);
    else if (signal > 0 && signal != SIGCHLD)
      relay(signal, supervisor);
  }
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  kill_all_descendants();
  throw Error(fmt::format("the job's supervisor on {} was killed by {}", this_hostname(),
                          describe_signal(WTERMSIG(status))),
              status_for_signal(WTERMSIG(status)));
}

} // namespace

std::string interruption_in_words(int signal) {
  const std::string cause =
      signal == parent_died_signal() ? "was killed" : "received " + describe_signal(signal);
  return fmt::format("mpiexec on {} {}, and has ended the job", this_hostname(), cause);
}

Descriptor fork_supervisor(const char *name) {
  block_signals();
  adopt_orphans();
  const pid_t parent = getpid();
  if (const pid_t child = checked(fork(), "create a process")) guard(child);

  adopt_orphans();
  rename_process(name);
  prctl(PR_SET_PDEATHSIG, parent_died_signal());
  if (getppid() != parent) _exit(1);
  const sigset_t signals = handled_signals();
  return Descriptor(checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "receive signals"));
}

} // namespace weft::mpiexec
