// The cores and the memory that this process may use.
#pragma once

#include <sys/types.h>

namespace weft::host {

// How many cores this host's ranks have between them, counting CPU masks and cgroup quotas. A rank
// may be bound to one core of many, so the launcher's mask counts too. If `launcher` is 0, the
// parent's mask is used.
int usable_cores(pid_t launcher);

} // namespace weft::host
