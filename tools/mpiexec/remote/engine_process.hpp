#pragma once

#include "tools/mpiexec/event_loop.hpp"
#include "tools/mpiexec/remote/children.hpp"
#include "tools/mpiexec/remote/engines.hpp"

#include <deque>
#include <set>

namespace weft::mpiexec {

// The run of the engine that holds the job: how to signal its ranks, and how to end it.
class EngineProcess {
public:
  // Runs `on_unsent_signal` if a signal may not have reached all ranks.
  EngineProcess(EventLoop &loop, Children &children, const EnginePlan &plan,
                EventLoop::Handler on_unsent_signal)
      : loop_(loop), children_(children), plan_(plan),
        on_unsent_signal_(std::move(on_unsent_signal)) {}

  void start(const Children::StandardStreams &streams,
             std::function<void(int wait_status)> on_exit);
  bool is_running() const { return pid_ != 0; }

  // Whether one of its remote shells has failed, which Hydra does not notice.
  bool has_lost_a_shell();

  void signal_ranks(int signal);
  // Spares the ranks that the engine has spawned, but takes a second run of the engine.
  void signal_own_ranks(int signal);

  // Both end the ranks, and the engine itself if it takes too long. The first gives the ranks a
  // moment between SIGTERM and SIGKILL, where the engine can.
  void terminate();
  void kill();

  // Once it has ended with a failure: kills the remote shells that it has left waiting for a host.
  void kill_helpers() const;

private:
  void send(int signal);
  void send_next_signal();

  EventLoop &loop_;
  Children &children_;
  const EnginePlan &plan_;
  EventLoop::Handler on_unsent_signal_;
  pid_t pid_ = 0;
  std::set<pid_t> helpers_; // The children that it has been seen to have.
  std::deque<int> unsent_signals_;
  bool is_sending_ = false, is_terminating_ = false, is_killing_ = false;
};

} // namespace weft::mpiexec
