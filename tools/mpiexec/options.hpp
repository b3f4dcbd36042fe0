// What the command line asks for.
#pragma once

#include "framework/base/params/sources.hpp"
#include "tools/mpiexec/system.hpp"

#include <array>
#include <chrono>
#include <map>
#include <optional>

namespace weft::mpiexec {

using Variables = std::map<std::string, std::string>;

// What a rank that is given these variables finds: one of them, or else the inherited value.
inline std::string value_for_rank(const std::string &name, const Variables &variables) {
  return variables.contains(name) ? variables.at(name) : environment_value(name.c_str());
}

// A kind of part of a host.
enum class Level { hardware_thread, core, l2_cache, l3_cache, numa_node, socket, host };

// How consecutive ranks are spread over the hosts.
enum class Spread {
  fill,  // One host gets all of its ranks before the next.
  turns, // Each host in turn gets one.
  span   // Each host in turn gets one for each of its parts.
};

// Which hosts get the ranks, and which of their parts.
struct Mapping {
  Level level = Level::host;
  int parts_together = 1; // So many parts of that level count as one.
  int ranks_each = 0;     // For each part of that level; 0 to deal ranks to the parts in turn.
  int ranks_per_host = 0; // Takes the place of each host's slots, unless it is 0.
  Spread spread = Spread::fill;
  bool has_policy = false; // --map-by has named one, if only the default.
  bool oversubscribe = true;
  int cpus_per_rank = 0;   // 0 if not asked for.
  Level cpu = Level::core; // What counts as a CPU.
  std::string cpu_set;     // The CPUs that the job may use on each host, or empty for all.

  // The order in which the mapped processes get their numbers. Empty for the order of mapping.
  std::optional<Spread> rank_spread;
  std::optional<Level> rank_level; // A host's parts of this level take turns.

  std::optional<Level> bind_to; // Level::host is no binding.
  int parts_bound = 1;          // How many parts of that level a rank gets.
  // Ways to bind that name the CPUs, and so take the place of `bind_to`.
  enum class Pinning {
    none,
    round_robin,  // A host's ranks take its hardware threads, by the kernel's numbers.
    in_order,     // They take the CPUs of `cpu_set`, in the order written.
    on_each_host, // They take the `cpu_lists`, which have the kernel's numbers.
    of_each_rank  // The job's ranks take the `cpu_lists`, which are slots of a rank file.
  } pinning = Pinning::none;
  Words cpu_lists;
};

// A list that gives each rank its host, in place of the hosts' slots.
struct RankList {
  enum class Kind { none, rank_file, sequence, rank_map } kind = Kind::none;
  std::string source; // The file's path, or the map itself.
  Words hosts;        // By rank, once the source has been read.
};

// One of the sections that colons separate.
struct Program {
  Words command;
  int ranks = 0; // 0 if not given.
  Words host_lists;
  Words host_files;
  bool keeps_order_of_files = false; // A host that they list again has further slots there.
  Variables variables;
  std::optional<Words> inherited_names; // Takes the place of the job's.
  std::string directory;
  std::string search_path; // Comes before PATH.
};

// Adds to a variable that is a list, such as PATH.
struct Extension {
  std::string name, separator, value;
  bool goes_first;
};

// Labels and the names of files are patterns, as patterns.hpp describes.
struct OutputOptions {
  std::string label;
  std::array<std::string, 3> files; // By the stream's descriptor.
  bool shows_filed_lines = false;   // They also go to mpiexec's own streams.
  bool merges_errors = false;
  std::optional<int> only_rank;
  bool lists_exit_codes = false;
  bool is_quiet = false;
  // Each rank has files of its own and nothing else sees its lines, so its own host writes them.
  bool stays_on_hosts = false;
};

// What mpiexec prints before the job starts.
struct Displays {
  bool allocation = false, map = false, cpus = false;
  std::string pid; // Where to: "-", "+" or a file.
};

struct Options {
  enum class Action { run, dry_run, help, manual, version } action = Action::run;
  std::string help_topic;
  std::vector<Program> programs;

  // The files that hold more of the command line. request.hpp tells how they are read.
  Words tune_files;
  std::string section_file;
  Program beside_file; // What the flags beside that file say for all of its sections.

  std::string default_host_file;
  std::string fallback_host_file; // The same, but only outside an allocation.
  std::string batch_system;       // Whose allocation to read; empty for any.
  bool avoids_this_host = false;
  int host_order = 0; // 1 or -1 to sort the hosts by their slots.
  Mapping mapping;
  RankList rank_list;
  Displays displays;
  bool report_bindings = false;

  Variables variables;
  std::vector<Extension> extensions;
  Words removed_names;
  Words exported_names;       // Of variables that mpiexec is expected to have.
  Words inherited_names{"*"}; // Of those that the ranks get. A final "*" stands for any ending.
  int gpus_per_rank = -1;     // Negative to leave all of them visible.
  bool indexes_program_name = false;
  params::CommandLine parameters;
  std::string abi;

  static constexpr int no_rank = -1, every_rank = -2;
  int input_rank = 0;
  OutputOptions output;

  std::optional<std::chrono::seconds> timeout;
  bool takes_stack_traces = false;
  bool checks = false;       // The tool "check" runs, and a deadlock ends the job.
  std::string findings_file; // Of --check-json.
  std::optional<std::string> profile_directory;
  bool traces = false;

  std::string engine;
  std::string launcher; // By Hydra's names.
  std::string remote_shell, remote_shell_arguments;
  bool slurm_overrides_shell = false; // As it does Open MPI's plm_rsh_agent.
  Words hydra_flags;                  // Flags that only Hydra can honour across hosts.
  Variables launch_variables;         // For mpiexec itself and its engine.
  bool verbose = false;
};

// Reads nothing but its arguments, so it gives the same answer on every host.
Options parse_command_line(const Words &arguments);

// Written as for the parameter mpi_timeout, or as [[[DAYS:]HOURS:]MINUTES:]SECONDS.
std::chrono::seconds parse_timeout(std::string_view text);

// What --version prints before the number.
inline constexpr std::string_view version_prefix = "mpiexec (Weft) ";

} // namespace weft::mpiexec
