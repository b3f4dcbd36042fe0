#include "tools/mpiexec/remote/engine_process.hpp"

#include "tools/mpiexec/descendants.hpp"
#include "tools/mpiexec/failure.hpp"

#include <algorithm>
#include <csignal>

namespace weft::mpiexec {

using namespace std::chrono_literals;

void EngineProcess::start(const Children::StandardStreams &streams,
                          std::function<void(int wait_status)> on_exit) {
  pid_ = children_.start(plan_.command, streams, [this, on_exit = std::move(on_exit)](int status) {
    pid_ = 0;
    on_exit(status);
  });
}

bool EngineProcess::has_lost_a_shell() {
  const std::vector<pid_t> children = children_of(pid_);
  helpers_.insert(children.begin(), children.end());
  return std::ranges::any_of(children, [](pid_t child) { return exit_under_way(child) != 0; });
}

void EngineProcess::send(int signal) {
  if (!is_running()) return;
  for (const pid_t child : children_of(pid_)) helpers_.insert(child);
  ::kill(pid_, signal);
}

void EngineProcess::signal_ranks(int signal) {
  if (std::ranges::count(plan_.forwarded_signals, signal) != 0) return send(signal);
  signal_own_ranks(signal);
}

void EngineProcess::signal_own_ranks(int signal) {
  unsent_signals_.push_back(signal);
  send_next_signal();
}

// One at a time, since SIGCONT must not overtake SIGTSTP.
void EngineProcess::send_next_signal() {
  if (is_sending_ || unsent_signals_.empty() || !is_running()) return;
  is_sending_ = true;
  children_.run_captured(plan_.signal_command(unsent_signals_.front()),
                         [this](const Children::Result &result) {
                           is_sending_ = false;
                           if (result.wait_status != 0 && is_running()) on_unsent_signal_();
                           send_next_signal();
                         });
  unsent_signals_.pop_front();
}

void EngineProcess::terminate() {
  if (std::exchange(is_terminating_, true)) return;
  if (plan_.kill_signal == SIGTERM) return loop_.after(wait_before_terminating, [this] { kill(); });
  loop_.after(wait_before_terminating, [this] { send(SIGTERM); });
  loop_.after(wait_before_killing, [this] { kill(); });
}

// Ends the ranks, and soon after kills the engine itself, which would wait for ever for a host that
// has vanished. Its daemons end the ranks without it.
void EngineProcess::kill() {
  constexpr auto wait_for_engine = 3s;
  if (std::exchange(is_killing_, true)) return;
  send(plan_.kill_signal);
  loop_.after(wait_for_engine, [this] { send(SIGKILL); });
}

// Kills only processes that were the engine's children, not all descendants: ssh may have left a
// shared connection behind, which the user's other logins need.
void EngineProcess::kill_helpers() const {
  for (const pid_t adopted : children_of(getpid()))
    if (helpers_.contains(adopted)) ::kill(adopted, SIGKILL);
}

} // namespace weft::mpiexec
