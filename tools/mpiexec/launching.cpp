#include "tools/mpiexec/launching.hpp"

#include "tools/mpiexec/allocation.hpp"
#include "tools/mpiexec/remote/engines.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace weft::mpiexec {
namespace {

void require_engine(Options &options, const std::string &engine, const std::string &flag) {
  if (!options.engine.empty() && options.engine != engine)
    throw Error(fmt::format("{} needs the launch engine {}; leave it out, or --engine {}", flag,
                            engine, options.engine));
  options.engine = engine;
}

void choose_engine(Options &options) {
  const std::string &launcher = options.launcher;
  if (launcher == "slurm") {
    require_engine(options, "slurm", "-launcher slurm");
  } else if (launcher == "ssh") {
    if (options.remote_shell.empty()) options.remote_shell = "ssh";
    if (options.engine.empty() && in_slurm_allocation()) options.engine = "hydra";
  } else if (!launcher.empty() && launcher != "fork") {
    append(options.hydra_flags, {"-launcher", launcher});
    if (!options.remote_shell.empty())
      append(options.hydra_flags, {"-launcher-exec", std::exchange(options.remote_shell, {})});
  }
  if (!options.hydra_flags.empty()) require_engine(options, "hydra", options.hydra_flags.front());

  const bool uses_slurm =
      options.engine.empty() ? in_slurm_allocation() : options.engine == "slurm";
  if (uses_slurm && options.slurm_overrides_shell) options.remote_shell.clear();
}

void settle_input(const Options &options, const Placement &placement) {
  if (options.input_rank == Options::no_rank) {
    // Replace standard input, or an engine would consume what is meant for the job script's next
    // command.
    dup2(empty_input().get(), STDIN_FILENO);
  } else if (options.input_rank != 0 && needs_engine(options, placement)) {
    throw Error("--stdin: across hosts only rank 0 can read standard input. Have the rank read a "
                "file, as with sh -c 'exec PROGRAM <FILE', or give --stdin 0 or none");
  }
}

void require_rank(const char *flag, int rank, const Placement &placement) {
  if (rank >= placement.size())
    throw Error(
        fmt::format("{} {}: the job's ranks count from 0 to {}", flag, rank, placement.size() - 1));
}

} // namespace

void settle_launching(Options &options, const Placement &placement) {
  require_rank("--stdin", options.input_rank, placement);
  require_rank("-output-from", options.output.only_rank.value_or(0), placement);
  if (needs_engine(options, placement)) choose_engine(options);
  settle_input(options, placement);
  for (const std::string &name : options.removed_names) unsetenv(name.c_str());
  if (const std::string &words = options.remote_shell_arguments; !words.empty())
    for (const char *name : {"HYDRA_LAUNCHER_EXTRA_ARGS", "PRTE_MCA_plm_ssh_args"})
      options.launch_variables[name] = words;
  for (const auto &[name, value] : options.launch_variables)
    checked(setenv(name.c_str(), value.c_str(), 1), "set " + name);
}

} // namespace weft::mpiexec
