// All processes below this one. As a subreaper it keeps them in sight when their parents die, and
// whatever session or process group they move to.
#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

namespace weft::mpiexec {

void adopt_orphans();

std::vector<pid_t> children_of(pid_t parent);

// The wait status of a child that has failed, and that its parent has yet to wait for; or 0.
int unnoticed_failure_below(pid_t parent);

// Parents before children. Empty if /proc is missing, or shows another namespace's process ids.
// The `spared` are left out, with all below them.
std::vector<pid_t> descendants(const std::set<pid_t> &spared = {});

} // namespace weft::mpiexec
