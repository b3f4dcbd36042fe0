// Divides the CPUs that mpiexec may use among the ranks on this host.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

// In ascending order, by the kernel's numbers. Empty for a rank that is not bound.
using Cpus = std::vector<int>;

std::vector<Cpus> plan_binding(const Mapping &mapping, int local_ranks);

// How many sockets, cores or the like mpiexec may use.
int count_parts(Level level);

// Such as "bound to CPUs 0-3,8".
std::string describe_binding(const Cpus &cpus);

} // namespace weft::mpiexec
