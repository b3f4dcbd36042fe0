// All processes below this one. As a subreaper it keeps them in sight when their parents die, and
// whatever session or process group they move to.
#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

namespace weft::mpiexec {

void adopt_orphans();

std::vector<pid_t> children_of(pid_t parent);

// Parents before children. Empty if /proc is missing, or shows another namespace's process ids.
// The `spared` are left out, with all below them.
std::vector<pid_t> descendants(const std::set<pid_t> &spared = {});

void signal_descendants(int signal);
void suspend_descendants();
// Returns when they have gone.
void kill_all_descendants();

// Whether one is left that may be acting on the signal, such as a program whose wrapper has died of
// it. Those that ignore it, and daemons in sessions of their own, do not count.
bool descendant_may_handle(int signal, const std::set<pid_t> &spared = {});

// The wait status that the process will have, if it has begun to exit; otherwise 0.
int exit_under_way(pid_t process);

} // namespace weft::mpiexec
