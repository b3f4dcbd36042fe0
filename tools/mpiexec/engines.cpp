#include "tools/mpiexec/engines.hpp"

#include "tools/mpiexec/hosts.hpp"
#include "tools/mpiexec/rank_services.hpp"
#include "tools/mpiexec/remote_rank.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

namespace weft::mpiexec {
namespace {

// The path of a file with a line for each rank's host, which lasts as long as this process. One
// argument holds only a few thousand names.
std::string file_of_hosts(const Placement &placement, bool with_users) {
  const int file = checked(memfd_create("weft-hosts", MFD_CLOEXEC), "create a file");
  for (int rank = 0; rank < placement.size(); ++rank) {
    const std::string &name = placement.host_of(rank).name;
    checked(dprintf(file, "%s\n", &name[with_users ? 0 : name.rfind('@') + 1]), "list the hosts");
  }
  return fmt::format("/proc/{}/fd/{}", getpid(), file);
}

struct Run {
  int host;
  int ranks;
};

// Runs of ranks on one host: the fewest that, repeated, give the whole placement.
std::vector<Run> shortest_cycle(const Placement &placement) {
  const std::vector<Placement::Rank> &ranks = placement.ranks();
  const auto same_host = [](const auto &one, const auto &other) { return one.host == other.host; };
  std::vector<Run> runs;
  auto next = ranks.begin();
  do {
    if (runs.empty() || runs.back().host != next->host) runs.push_back({next->host, 0});
    ++runs.back().ranks;
  } while (!std::equal(++next, ranks.end(), ranks.begin(), same_host));
  return runs;
}

// Hydra and Slurm would tell the ranks that a host which is listed twice is two hosts.
void export_process_mapping(const Placement &placement) {
  Words blocks;
  for (const Run &run : shortest_cycle(placement))
    blocks.push_back(fmt::format("({},1,{})", run.host, run.ranks));
  setenv("WEFT_PROCESS_MAPPING", fmt::format("(vector,{})", join(blocks, ",")).c_str(), 1);
}

void append(Words &words, const Words &more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words slurm_flags(const Options &options, const Placement &placement) {
  if (!options.remote_shell.empty())
    throw Error("Slurm uses no remote shell: leave out --rsh, or choose another --engine");
  for (const Placement::UsedHost &host : placement.hosts())
    if (const std::size_t at = host.name.rfind('@');
        at != std::string::npos && !is_this_user(host.name.substr(0, at)))
      throw Error(fmt::format("Slurm cannot start ranks as another user, as {} asks: leave out the "
                              "user, or choose another --engine",
                              host.name));
  // srun would take these, which describe the allocation, as further demands on this job.
  for (const char *name :
       {"SLURM_NTASKS_PER_NODE", "SLURM_NNODES", "SLURM_JOB_NUM_NODES", "SLURM_HOSTFILE"})
    unsetenv(name);
  const bool pmix = environment_value("SLURM_MPI_TYPE").starts_with("pmix");
  Words flags{pmix ? "--mpi=pmix" : "--mpi=pmi2",
              "--kill-on-bad-exit=1",
              "--disable-status",
              "--export=ALL",
              "--input=0",
              "--cpu-bind=none",
              "--quiet",
              "--overlap",
              "--overcommit",
              "--whole",
              fmt::format("--ntasks={}", placement.size()),
              "--distribution=arbitrary",
              "--nodelist=" + file_of_hosts(placement, false)};
  if (options.labels != Labels::none) flags.emplace_back("--label");
  return flags;
}

// Variables that describe a host or a login are better left as the other host has them.
bool travels(std::string_view name) {
  return !(name == "HOSTNAME" || name == "DISPLAY" || name == "_" || name.starts_with("SSH_") ||
           name.starts_with("PMI") || name.starts_with("BASH_FUNC_"));
}

Words prrte_flags(const Options &options, const Placement &placement) {
  Words flags{"--allow-run-as-root",
              "--bind-to",
              "none",
              "--map-by",
              "seq:oversubscribe",
              "--hostfile",
              file_of_hosts(placement, true),
              "-n",
              std::to_string(placement.size())};
  // Otherwise the first rank to die of an interruption would end those that are saving their work.
  // A rank that ends early is still noticed by the one that watches it.
  append(flags, {"--prtemca", "prte_allowed_exit_without_sync", "1"});
  if (!options.remote_shell.empty())
    append(flags, {"--prtemca", "plm_ssh_agent", options.remote_shell});
  if (options.labels != Labels::none) append(flags, {"--output", "tag"});
  for (char **entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    const Words &asked = options.exported_names;
    if (travels(name) || std::find(asked.begin(), asked.end(), name) != asked.end())
      append(flags, {"-x", name});
  }
  return flags;
}

Words hydra_flags(const Options &options, const Placement &placement) {
  Words hosts;
  for (const Run &run : shortest_cycle(placement))
    hosts.push_back(fmt::format("{}:{}", placement.hosts()[run.host].name, run.ranks));
  Words flags{"-hosts", join(hosts, ",")};
  if (!options.remote_shell.empty())
    append(flags, {"-launcher", "ssh", "-launcher-exec", options.remote_shell});
  if (options.labels != Labels::none) flags.emplace_back("-prepend-rank");
  append(flags, {"-n", std::to_string(placement.size())});
  return flags;
}

struct Engine {
  const char *name;
  const char *program;
  const char *rank_variable;
  bool (*suitable)();
  Words (*flags)(const Options &, const Placement &);
  int kill_signal;
  std::vector<int> forwarded_signals;
};

// In order of preference. Hydra comes last because it lets some broken jobs hang.
const std::array engines{
    Engine{"slurm",
           "srun",
           "SLURM_PROCID",
           in_slurm_allocation,
           slurm_flags,
           SIGTERM,
           {SIGINT, SIGUSR1, SIGUSR2}},
    Engine{"prrte",
           "prterun",
           "PMIX_RANK",
           [] { return WEFT_HAS_PMIX; },
           prrte_flags,
           SIGTERM,
           {SIGUSR1, SIGUSR2}},
    Engine{"hydra",
           "mpiexec.hydra",
           "PMI_RANK",
           [] { return true; },
           hydra_flags,
           SIGKILL,
           {SIGINT, SIGTERM, SIGQUIT, SIGUSR1}},
};

// Empty if it is not installed. Sites link such names to their MPI's mpiexec, which may be Weft's.
std::string locate(const Engine &engine) {
  std::error_code error;
  for (const std::string &path : find_executables(engine.program, environment_value("PATH")))
    if (!std::filesystem::equivalent(path, "/proc/self/exe", error)) return path;
  return "";
}

const Engine &choose(const std::string &wanted) {
  for (const Engine &engine : engines)
    if (wanted.empty() ? engine.suitable() && !locate(engine).empty() : wanted == engine.name)
      return engine;
  if (!wanted.empty())
    throw Error(fmt::format("--engine: '{}' is not one of slurm, prrte, hydra", wanted));
  throw Error("to start ranks on other hosts, mpiexec needs a Slurm allocation, or else PRRTE "
              "(prterun) or Hydra (mpiexec.hydra) in PATH. On Debian and Ubuntu, install the "
              "package mpich on every host: it has Hydra");
}

} // namespace

bool needs_engine(const Options &options, const Placement &placement) {
  return !options.engine.empty() || !placement.is_local();
}

EnginePlan plan_engine(const Options &options, const Placement &placement, const Words &arguments) {
  const Engine &engine = choose(options.engine);
  Words command{locate(engine)};
  if (command[0].empty())
    throw Error(
        fmt::format("--engine {} needs {}, which is not in PATH", engine.name, engine.program));
  export_process_mapping(placement);
  const std::string job = new_supervisor_name();
  const auto signal_command = [&options, &placement, &engine, job, command](int signal) {
    Placement one_on_each_host;
    for (const Placement::UsedHost &host : placement.hosts()) one_on_each_host.add(0, host.name);
    Words words = command;
    append(words, engine.flags(options, one_on_each_host));
    append(words, signal_ranks_command(job, placement.size(), signal));
    return words;
  };
  append(command, engine.flags(options, placement));
  append(command, remote_rank_command(arguments, placement, engine.rank_variable, job));
  return {.command = command,
          .job = job,
          .kill_signal = engine.kill_signal,
          .forwarded_signals = engine.forwarded_signals,
          .signal_command = signal_command};
}

} // namespace weft::mpiexec
