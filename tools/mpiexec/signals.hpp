#pragma once

#include "tools/mpiexec/event_loop.hpp"

#include <map>
#include <optional>
#include <set>

namespace weft::mpiexec {

// Reads the supervisor's signals, and says what each one asks for.
//
// One signal from the user can arrive several times. A signal to the process group reaches the
// supervisor both directly and through its guard, and timeout(1) signals the guard and then the
// group. Such echoes must not pass for a second interrupt, which ends the ranks at once.
//
// An echo also shows that the ranks have the signal already, since they are in the process group.
// A second copy could kill a rank while its handler writes a checkpoint.
class Signals {
public:
  class Observer {
  public:
    virtual void on_child_exit() = 0;
    // SIGINT, SIGTERM, SIGHUP or SIGQUIT, the first time.
    virtual void on_interrupt(int signal) = 0;
    // Follows on_interrupt(), once it is known whether the signal went to the whole process group.
    virtual void on_interrupt_traced(int /*signal*/, bool /*group_has_it*/) {}
    virtual void on_second_interrupt() = 0;
    virtual void on_guard_killed() = 0;
    // SIGUSR1, SIGUSR2, SIGTSTP or SIGCONT.
    virtual void on_signal_for_ranks(int signal, bool group_has_it) = 0;

  protected:
    ~Observer() = default;
  };

  // `signals` comes from fork_supervisor().
  Signals(EventLoop &loop, Descriptor signals, Observer &observer);

private:
  void take();
  void count_interrupt(int signal, bool through_guard, bool from_terminal);
  void trace_interrupt(bool group_has_it);
  void take_user_signal(int signal, bool through_guard);

  EventLoop &loop_;
  Descriptor signals_;
  Observer &observer_;
  int untraced_interrupt_ = 0; // The first interrupt, until on_interrupt_traced().
  bool first_came_through_guard_ = false;
  std::map<int, EventLoop::Clock::time_point> direct_user_signals_; // When each last came.
  std::set<int> pending_user_signals_;
  int direct_interrupts_ = 0;
  int relayed_interrupts_ = 0;
  std::optional<EventLoop::Clock::time_point> first_interrupt_;
};

} // namespace weft::mpiexec
