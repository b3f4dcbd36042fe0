// A launch engine is another project's launcher (Slurm, PRRTE or Hydra) that starts ranks on other
// hosts for mpiexec.
#pragma once

#include "tools/mpiexec/placement.hpp"

#include <functional>

namespace weft::mpiexec {

// Whether the job goes to a launch engine, and does not run under mpiexec itself.
bool needs_engine(const Options &options, const Placement &placement);

// How to run one job through a launch engine.
struct EnginePlan {
  Words command;
  std::string job; // Its name, as the ranks' supervisors know it.
  int kill_signal; // Makes the engine end the ranks at once.
  // The signals that the engine passes on to the ranks. Others would end it, or have no effect.
  std::vector<int> forwarded_signals;
  // A second run of the engine, with a process on each host, which delivers any signal.
  std::function<Words(int signal)> signal_command;
};

// Chooses a launch engine for the job that these command-line arguments describe, and adjusts this
// process's environment for it.
EnginePlan plan_engine(const Options &options, const Placement &placement, const Words &arguments);

} // namespace weft::mpiexec
