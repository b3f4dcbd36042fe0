// No process can clean up after its own SIGKILL, so mpiexec is two: the one that the user started,
// and a child that runs the job. If either dies, the other ends every process of the job.
#pragma once

#include "tools/mpiexec/system.hpp"

#include <csignal>

namespace weft::mpiexec {

// Returns only in the child, with a signalfd for SIGCHLD, for signals from the user, and for
// `parent_died_signal`. The parent passes signals on, and exits with the child's status.
Descriptor fork_supervisor();

inline int parent_died_signal() { return SIGRTMIN; }

// The signals of that signalfd.
sigset_t handled_signals();

// The verdict on a job that one of them has ended.
std::string interruption_in_words(int signal);

} // namespace weft::mpiexec
