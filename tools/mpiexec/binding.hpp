// Divides the CPUs that mpiexec may use among the ranks on this host.
#pragma once

#include "tools/mpiexec/placement.hpp"
#include "tools/mpiexec/topology.hpp"

namespace weft::mpiexec {

// For a job whose ranks are all on this host.
std::vector<Cpus> plan_binding(const Mapping &mapping, int ranks);

// For one rank of a job on many hosts. It is on this one.
Cpus plan_binding(const Mapping &mapping, const Placement &placement, int rank);

// The sockets, cores or the like that the job may use.
std::vector<Cpus> usable_parts(const Mapping &mapping, Level level);
int count_parts(const Mapping &mapping, Level level);

// Such as "CPUs 0-3,8", and "bound to CPUs 0-3,8".
std::string describe_cpus(const Cpus &cpus);
std::string describe_binding(const Cpus &cpus);

} // namespace weft::mpiexec
