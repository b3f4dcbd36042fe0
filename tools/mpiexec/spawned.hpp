// mpiexec has three roles in a spawn. The parent job's mpiexec starts another one for the new job;
// that one supervises the new job; and for each new rank a further one executes the rank's program.
// launch/spawn.hpp has their flags.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

// The fields of a weft_launch, as text.
struct Launch {
  std::string size, hosts, parent;
  Words command;
};

// Starts the mpiexec of a job that a rank has asked for. It inherits those of `options` that suit
// it, and this process's output.
pid_t start_spawned_job(const Launch &launch, const Options &options, int family,
                        std::optional<std::chrono::seconds> time_left);

// Where a job comes from.
struct Origin {
  int family = -1;
  std::string parent_port; // Empty unless it was spawned.

  bool is_spawned() const { return !parent_port.empty(); }
  bool is_awaited() const;
  // If the spawning call is still waiting for the job, makes it fail, and returns true.
  bool fail_spawn(const std::string &why) const;
};

// If this is the mpiexec of a spawned job, turns its arguments into ordinary ones.
Origin take_origin(Words &arguments);

[[noreturn]] void become_child(const Words &arguments);

} // namespace weft::mpiexec
