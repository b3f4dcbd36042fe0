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
  int kill_signal; // Makes the engine end the ranks at once.
  // The signals that the engine passes on to the ranks. Others would end it, or have no effect.
  std::vector<int> forwarded_signals;
  bool may_queue;           // It may wait for long before it starts any rank.
  bool can_spawn;           // It starts the jobs that ranks spawn.
  bool needs_release;       // As notes.hpp describes.
  std::size_t input_window; // How much of the standard input it can be given at a time.
  std::string daemon;       // The path of a program that it needs on each host, or empty.

  // Under --with-ft, the job goes on if the engine's processes on a host are killed.
  bool survives_its_own_processes = false;

  // A second run of the engine, which starts that command once on each of these hosts.
  std::function<Words(const std::vector<int> &hosts, const Words &command)> on_hosts;
  // Such a run, on all hosts, that delivers any signal to the ranks.
  std::function<Words(int signal)> signal_command;
  // Runs a shell script on one host, which it reaches as the engine would.
  std::function<Words(const std::string &host, const std::string &script)> script_on_host;
  // What to check if that fails, as a sentence.
  std::function<std::string(const std::string &host)> advice_for;
};

// Chooses a launch engine for the job that these command-line arguments describe, and adjusts this
// process's environment for it.
EnginePlan plan_engine(const Options &options, const Placement &placement, const Words &arguments);

} // namespace weft::mpiexec
