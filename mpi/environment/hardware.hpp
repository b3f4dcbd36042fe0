// The parts of a host to which a process can be confined.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace weft::mpi {

struct Resource {
  std::string_view name; // As MPI_Get_hw_resource_info gives it.
  // Identifies the instance that holds this CPU among those of the host. Empty if there is none.
  std::optional<int> (*instance_of)(int cpu);

  // The instance that holds every CPU on which this process may run, if one does.
  std::optional<int> own_instance() const;
};

// From the whole host down to a hardware thread.
std::span<const Resource> resources();

// Ignores case and any "provider://", so that "hwloc://NUMANode" works too. Null if unknown.
const Resource *resource_named(std::string_view name);

} // namespace weft::mpi
