#include "tools/mpiexec/signals.hpp"

#include "tools/mpiexec/guard.hpp"

#include <sys/signalfd.h>

#include <utility>

namespace weft::mpiexec {
namespace {

using namespace std::chrono_literals;

// No echo is later than this.
constexpr auto latest_echo = 1s;
// How long the two arrivals of one signal to the group may lie apart.
constexpr auto wait_for_echo = 100ms;

} // namespace

Signals::Signals(EventLoop &loop, Descriptor signals, Observer &observer)
    : loop_(loop), signals_(std::move(signals)), observer_(observer) {
  loop_.watch(signals_.get(), [this] { take(); });
}

void Signals::take() {
  bool child_exited = false;
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) > 0) {
    const bool relayed = static_cast<int>(info.ssi_signo) == relay_signal();
    const int signal = relayed ? info.ssi_int : static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD)
      child_exited = true;
    else if (signal == parent_died_signal())
      observer_.on_guard_killed();
    else if (is_interrupt(signal))
      count_interrupt(signal, relayed, info.ssi_code == SI_KERNEL && signal != SIGHUP);
    else if (signal == SIGUSR1 || signal == SIGUSR2)
      take_user_signal(signal, relayed);
    else if (relayed)
      observer_.on_signal_for_ranks(signal, false);
  }
  // Last, since a rank may have died of the interrupt.
  if (child_exited) observer_.on_child_exit();
}

void Signals::trace_interrupt(bool group_has_it) {
  if (const int signal = std::exchange(untraced_interrupt_, 0))
    observer_.on_interrupt_traced(signal, group_has_it);
}

void Signals::take_user_signal(int signal, bool through_guard) {
  if (!through_guard) direct_user_signals_[signal] = EventLoop::Clock::now();
  if (!through_guard || !pending_user_signals_.insert(signal).second) return;
  loop_.after(wait_for_echo, [this, signal] {
    pending_user_signals_.erase(signal);
    const auto direct = direct_user_signals_.extract(signal);
    observer_.on_signal_for_ranks(signal, direct && EventLoop::Clock::now() - direct.mapped() <
                                                        latest_echo);
  });
}

void Signals::count_interrupt(int signal, bool through_guard, bool from_terminal) {
  const auto now = EventLoop::Clock::now();
  const bool is_first = !first_interrupt_;
  if (is_first) {
    first_interrupt_ = now;
    untraced_interrupt_ = signal;
    first_came_through_guard_ = through_guard;
    observer_.on_interrupt(signal);
    // A signal for the supervisor alone is rare, so a slow guard gets more time to relay its copy.
    loop_.after(through_guard ? wait_for_echo : latest_echo, [this] { trace_interrupt(false); });
  }
  // A terminal always signals the whole group.
  if (signal == untraced_interrupt_ &&
      (from_terminal || through_guard != first_came_through_guard_))
    trace_interrupt(true);
  if (signal == SIGHUP) return; // Both the shell and the terminal send one as they close.
  ++(through_guard ? relayed_interrupts_ : direct_interrupts_);
  if (now - *first_interrupt_ > latest_echo) return observer_.on_second_interrupt();
  loop_.after(wait_for_echo, [this] {
    const int to_guard_alone = relayed_interrupts_ - direct_interrupts_;
    if (direct_interrupts_ > 1 || to_guard_alone > 1) observer_.on_second_interrupt();
  });
}

} // namespace weft::mpiexec
