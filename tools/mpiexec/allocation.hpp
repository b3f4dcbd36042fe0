// The hosts that a batch system has given to the job script in which mpiexec runs.
#pragma once

#include "tools/mpiexec/hosts.hpp"

namespace weft::mpiexec {

// The names of the batch systems, as Hydra's -rmk has them. The first stands for none.
inline constexpr std::string_view batch_systems = "user slurm pbs lsf sge cobalt ll";

// Empty outside an allocation. `system` is one of those names, or empty for any.
Hosts allocated_hosts(const std::string &system);

bool in_slurm_allocation();

} // namespace weft::mpiexec
