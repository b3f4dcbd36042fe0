#include "framework/base/report/crashes.hpp"

#include "framework/base/report/call_site.hpp"
#include "framework/base/report/report.hpp"

#include <weft/params.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

namespace weft::report {
namespace {

const Param<bool> wanted{"mpi_explain_crashes", true,
                         "Print where the program was when it crashes with a signal for which it "
                         "has no handler."};

constexpr std::array signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL};
void (*crash_observer)() = nullptr;

// Runs in a copy of the process. The heap may be damaged or locked, and if that makes this hang or
// crash, no harm is done.
[[noreturn]] void write_place_of_crash(int to) {
  constexpr unsigned patience_s = 10;
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t none{};
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGALRM, SIG_DFL);
  alarm(patience_s);
  const std::string words = call_site::in_words(weft_place_of(call_site::search_stack()));
  _exit(write(to, words.data(), words.size()) < 0 ? 1 : 0);
}

void report_crash(int signal) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  // Unlike fork(), this runs no handlers, which would take locks.
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) write_place_of_crash(ends[1]);
  close(ends[1]);
  std::array<char, 512> words{};
  // The copy has just allocated memory, so the heap is sound enough to print with. No rank is
  // named, so that the launcher prints the line once for all that crash alike.
  if (TEMP_FAILURE_RETRY(read(ends[0], words.data(), words.size() - 1)) > 0)
    weft_warn("the program has crashed with SIG%s %s", sigabbrev_np(signal), words.data());
}

void on_crash(int signal, siginfo_t *cause, void * /*context*/) {
  for (const int each : signals) std::signal(each, SIG_DFL);
  std::signal(signal, SIG_DFL);
  // After a fault the instruction runs again, and the core file shows it. A signal that was sent
  // does not come again by itself, and has no place in the code.
  if (cause->si_code > 0) report_crash(signal);
  if (crash_observer != nullptr) crash_observer();
  if (cause->si_code <= 0) raise(signal);
}

void take_unless_handled(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(signal, &action, nullptr);
}

} // namespace

void observe_crashes(void (*observer)()) {
  crash_observer = observer;
  take_unless_handled(SIGABRT);
}

void explain_crashes() {
  if (!*wanted) return;
  // A stack of its own lets the handler run when the program's has overflowed.
  static std::array<std::byte, 128_KiB> spare_stack;
  static bool is_lent = false;
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_DISABLE) != 0 && !std::exchange(is_lent, true)) {
    stack = {.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
    sigaltstack(&stack, nullptr);
  }
  for (const int signal : signals) take_unless_handled(signal);
}

} // namespace weft::report
