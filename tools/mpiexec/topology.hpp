// The part of this host's hardware that a job may use.
#pragma once

#include "tools/mpiexec/options.hpp"

#include <memory>

struct hwloc_topology;

namespace weft::mpiexec {

// In ascending order, by the kernel's numbers. Empty for a rank that is not bound.
using Cpus = std::vector<int>;

// The CPU mask of this process. It needs no look at the hardware, which takes milliseconds.
Cpus inherited_cpus();

// All that are in any of these.
Cpus united(const std::vector<Cpus> &sets);

// A part of the host is given as its CPUs. Lists of parts are in the hardware's order, by which
// Open MPI's flags count them.
class Topology {
public:
  // Holds what lies in the inherited CPU mask.
  Topology();

  // Leaves only these CPUs.
  void restrict_to(const Cpus &cpus);

  Cpus all() const { return parts(Level::host).front(); }
  std::vector<Cpus> parts(Level level) const;
  // Those that have any of these CPUs.
  std::vector<Cpus> parts(Level level, const Cpus &whole) const;

  // Even shares that follow the hardware's boundaries.
  std::vector<Cpus> divide(const Cpus &whole, std::size_t shares) const;

private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology *)> topology_;
};

} // namespace weft::mpiexec
