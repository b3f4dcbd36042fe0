#include "tools/mpiexec/remote/engines.hpp"

#include "launch/supervisor.hpp"
#include "tools/mpiexec/allocation.hpp"
#include "tools/mpiexec/rank_services.hpp"
#include "tools/mpiexec/remote/frames.hpp"
#include "tools/mpiexec/remote/remote_rank.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <numeric>

namespace weft::mpiexec {
namespace {

// The path of a file with this text, which lasts as long as this process. Lists of hosts go in
// files, since one argument holds only a few thousand names.
std::string file_with(const std::string &text) {
  static std::map<std::string, std::string> paths; // By text, so that surveys do not pile up files.
  std::string &path = paths[text];
  if (!path.empty()) return path;
  const Descriptor &file = *new Descriptor(file_in_memory());
  append_to(file, text);
  return path = fmt::format("/proc/{}/fd/{}", getpid(), file.get());
}

std::string host_of_each_rank(const Placement &placement, bool with_users) {
  std::string lines;
  for (int rank = 0; rank < placement.size(); ++rank) {
    const std::string &name = placement.host_of(rank).name;
    lines += name.substr(with_users ? 0 : name.rfind('@') + 1) + '\n';
  }
  return lines;
}

// The value of srun --mpi. It is PMIx only if that is the site's own choice, which its
// administrators have tested.
std::string slurm_mpi_type() {
  std::string type = environment_value("SLURM_MPI_TYPE");
  if (type.empty()) {
    const Words words = split(output_of("scontrol show config 2>/dev/null"), " =\n");
    const auto key = std::ranges::find(words, "MpiDefault");
    if (words.end() - key >= 2) type = key[1];
  }
  // Slurm's PMIx plugin kills all ranks when one has died.
  return WEFT_HAS_PMIX && type.starts_with("pmix") && !launch::tolerates_failures() ? type : "pmi2";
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
  // srun would take these, which describe the allocation, as further demands on this job, or would
  // send the supervisors' frames elsewhere.
  for (const char *name : {"SLURM_NTASKS_PER_NODE", "SLURM_NNODES", "SLURM_JOB_NUM_NODES",
                           "SLURM_HOSTFILE", "SLURM_LABELIO", "SLURM_UNBUFFEREDIO",
                           "SLURM_STDOUTMODE", "SLURM_STDERRMODE", "SRUN_OUTPUT", "SRUN_ERROR"})
    unsetenv(name);
  static const std::string mpi_type = slurm_mpi_type();
  return {"--mpi=" + mpi_type,
          "--chdir=/",
          "--kill-on-bad-exit=0", // While Slurm waits out a SIGTERM, it takes no SIGKILL.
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
          "--nodelist=" + file_with(host_of_each_rank(placement, false))};
}

// Whether a variable goes to the other hosts. Those that describe a host or a login are better left
// as the other host has them.
bool is_forwarded(std::string_view name) {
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
              file_with(host_of_each_rank(placement, true)),
              "--wdir",
              "/",
              "-n",
              std::to_string(placement.size())};
  append(flags, {"-x", fmt::format("{}=1", frames::packets_variable)});
  // Keeps PRRTE from ending the job when a rank exits early. Otherwise the first rank to die of an
  // interruption would end those that are saving their work. A rank that ends early is still
  // noticed by the one that watches it.
  append(flags, {"--prtemca", "prte_allowed_exit_without_sync", "1"});
  if (!options.remote_shell.empty())
    append(flags, {"--prtemca", "plm_ssh_agent", options.remote_shell});
  for (char **entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (is_forwarded(name) || params::contains(options.exported_names, name))
      append(flags, {"-x", name});
  }
  return flags;
}

Words hydra_flags(const Options &options, const Placement &placement) {
  std::string hosts;
  for (const Placement::Run &run : placement.shortest_cycle()) {
    // Hydra would tell the other hosts to call back to "localhost".
    const std::string &name = placement.hosts()[run.host].name;
    const bool needs_real_name =
        (name == "localhost" || name.starts_with("127.")) && !placement.is_local();
    hosts += fmt::format("{}:{}\n", needs_real_name ? this_hostname() : name, run.ranks);
  }
  Words flags{"-f", file_with(hosts), "-wdir", "/"};
  if (!options.remote_shell.empty())
    append(flags, {"-launcher", "ssh", "-launcher-exec", options.remote_shell});
  append(flags, options.hydra_flags);
  append(flags, {"-n", std::to_string(placement.size())});
  return flags;
}

struct Engine {
  const char *name;
  const char *program;
  const char *daemon; // Beside the program. Null for Slurm, which uses no remote shell.
  EngineTraits traits;
  bool (*suitable)();
  Words (*flags)(const Options &, const Placement &);
  std::size_t input_window;
  int kill_signal;
  std::vector<int> forwarded_signals;
};

// In order of preference. Hydra comes last because it lets some broken jobs hang.
const std::array engines{
    Engine{"slurm",
           "srun",
           nullptr,
           {.rank_variable = "SLURM_PROCID", .loses_last_output = true},
           in_slurm_allocation,
           slurm_flags,
           32768,
           SIGTERM,
           {SIGINT, SIGUSR1, SIGUSR2}},
    Engine{"prrte",
           "prterun",
           "prted",
           {.rank_variable = "PMIX_RANK", .loses_last_output = true},
           [] { return WEFT_HAS_PMIX && !launch::tolerates_failures(); },
           prrte_flags,
           4000,
           SIGTERM,
           {SIGUSR1, SIGUSR2}},
    Engine{"hydra",
           "mpiexec.hydra",
           "hydra_pmi_proxy",
           {.rank_variable = "PMI_RANK", .loses_last_output = false},
           [] { return true; },
           hydra_flags,
           32768,
           SIGKILL,
           {SIGINT, SIGTERM, SIGQUIT, SIGUSR1}},
};

// The path of the engine's program, or empty. It skips this mpiexec, since sites link such names to
// their MPI's mpiexec, which may be Weft's.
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

// The start of a command line. Each host's supervisors enter the job's directory themselves, since
// engines differ in what they do if it is missing.
Words run_of(const Engine &engine, const Options &options, const Placement &placement) {
  Words command{locate(engine)};
  append(command, engine.flags(options, placement));
  return command;
}

void plan_probes_by_slurm(EnginePlan &plan, const Engine &engine, const Options &options) {
  plan.script_on_host = [&engine, &options](const std::string &host, const std::string &script) {
    Placement alone;
    alone.add(0, host);
    Words words = run_of(engine, options, alone);
    append(words, {"/bin/sh", "-c", script});
    return words;
  };
  plan.advice_for = [](const std::string &host) {
    return fmt::format(
        R"(Check that the allocation holds it, and that "srun -N1 -w {} true" works.)", host);
  };
}

void plan_probes_by_shell(EnginePlan &plan, const Engine &engine, const Options &options) {
  std::string shell = options.remote_shell.empty() ? "ssh" : options.remote_shell;
  if (!options.remote_shell_arguments.empty()) shell += ' ' + options.remote_shell_arguments;
  plan.script_on_host = [shell](const std::string &host, const std::string &script) {
    Words words = is_this_host(host) ? Words{"/bin/sh", "-c"} : split(shell + ' ' + host, " ");
    words.push_back(script);
    return words;
  };
  plan.advice_for = [shell](const std::string &host) {
    return fmt::format(R"(Check its name, and that "{} {} true" works without a prompt.)", shell,
                       host);
  };
  const auto daemon = std::filesystem::path(plan.command.front()).replace_filename(engine.daemon);
  if (std::filesystem::exists(daemon)) plan.daemon = daemon;
}

} // namespace

bool needs_engine(const Options &options, const Placement &placement) {
  return !options.engine.empty() || !placement.is_local();
}

EnginePlan plan_engine(const Options &options, const Placement &placement, const Words &arguments) {
  const Engine &engine = choose(options.engine);
  if (locate(engine).empty())
    throw Error(
        fmt::format("--engine {} needs {}, which is not in PATH", engine.name, engine.program));
  if (launch::tolerates_failures() && engine.name == std::string_view("prrte"))
    throw Error(
        "PRRTE ends a job whose rank has died: with --with-ft, use --engine hydra or slurm");
  unsetenv(frames::packets_variable); // This process may be below a rank of another engine.
  const std::string job = new_supervisor_name();
  const Words rank_command = remote_rank_command(arguments, placement, engine.traits, job);
  const bool is_slurm = engine.daemon == nullptr;
  EnginePlan plan{.command = run_of(engine, options, placement),
                  .kill_signal = engine.kill_signal,
                  .forwarded_signals = engine.forwarded_signals,
                  .may_queue = is_slurm,
                  .can_spawn = !is_slurm,
                  .needs_release = engine.traits.loses_last_output,
                  .input_window = engine.input_window,
                  .survives_its_own_processes = is_slurm};
  if (launch::tolerates_failures() && is_slurm) plan.command.emplace_back("--no-kill");
  append(plan.command, rank_command);

  plan.on_hosts = [&engine, &options, &placement](const std::vector<int> &hosts,
                                                  const Words &command) {
    Placement one_on_each;
    for (const int host : hosts) one_on_each.add(0, placement.hosts()[host].name);
    Words words = run_of(engine, options, one_on_each);
    append(words, command);
    return words;
  };
  plan.signal_command = [on_hosts = plan.on_hosts, job, &placement](int signal) {
    std::vector<int> all(placement.hosts().size());
    std::iota(all.begin(), all.end(), 0);
    return on_hosts(all, signal_ranks_command(job, placement.size(), signal));
  };
  (is_slurm ? plan_probes_by_slurm : plan_probes_by_shell)(plan, engine, options);
  return plan;
}

} // namespace weft::mpiexec
