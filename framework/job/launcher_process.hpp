#pragma once

#include <sys/types.h>

namespace weft::job {

// The launcher's process on this host, such as slurmstepd, for launchers that do not say which it
// is. Wrappers may stand between it and this process. Returns 0 if it cannot be told.
pid_t find_launcher();

} // namespace weft::job
