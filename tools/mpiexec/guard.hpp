// No process can clean up after its own SIGKILL, so mpiexec is two processes. The guard is the one
// that the user started, and the supervisor is its child, which runs the job. If either dies, the
// other ends every process of the job.
#pragma once

#include "tools/mpiexec/system.hpp"

#include <csignal>

namespace weft::mpiexec {

// Returns only in the child, which takes this name, with a signalfd for SIGCHLD, the signals from
// the user and the two below. The parent relays signals to the child, stops on SIGTSTP, and exits
// with the child's status.
Descriptor fork_supervisor(const char *name);

inline int parent_died_signal() { return SIGRTMIN; }

// A real-time signal that carries another signal as its value. It is queued, unlike an ordinary
// signal, so it never merges with a copy that was sent to the whole process group.
inline int relay_signal() { return SIGRTMIN + 1; }
inline void relay(int signal, pid_t process) {
  sigqueue(process, relay_signal(), {.sival_int = signal});
}

// Whether the signal asks the job to end.
inline bool is_interrupt(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

// The message for a job that this signal has ended.
std::string interruption_in_words(int signal);

} // namespace weft::mpiexec
