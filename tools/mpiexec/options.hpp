// What the command line asks for.
#pragma once

#include "framework/base/params/sources.hpp"
#include "tools/mpiexec/system.hpp"

#include <chrono>
#include <map>
#include <optional>

namespace weft::mpiexec {

using Variables = std::map<std::string, std::string>;

// A kind of part of a host.
enum class Level { hardware_thread, core, l2_cache, l3_cache, numa_node, socket, host };

// How ranks are dealt to hosts, and to the parts of each.
struct Mapping {
  Level level = Level::host;
  int ranks_each = 0; // For each part of that level; 0 to deal ranks to the parts in turn.
  bool hosts_in_turn = false;
  bool oversubscribe = true;
  int cpus_per_rank = 0;        // 0 if not asked for.
  Level cpu = Level::core;      // What counts as a CPU.
  std::optional<Level> bind_to; // Level::host is no binding.
};

// One of the sections that colons separate.
struct Program {
  Words command;
  int ranks = 0; // 0 if not given.
  Words host_lists;
  Words host_files;
  Variables variables;
  std::string directory;
};

enum class Labels { none, rank, rank_and_stream };

struct Options {
  enum class Action { run, dry_run, help, version } action = Action::run;
  std::vector<Program> programs;
  std::string default_host_file;
  Mapping mapping;
  Variables variables;
  Words exported_names; // Of variables that mpiexec is expected to have.
  params::CommandLine parameters;
  Labels labels = Labels::none;
  std::string output_directory;
  bool report_bindings = false;
  std::optional<std::chrono::seconds> timeout;
  std::string abi;
  std::string engine;
  std::string remote_shell;
  bool verbose = false;
  bool checks = false; // The tool "check" runs, and a deadlock ends the job.
};

// Reads nothing but its arguments, so it gives the same answer on every host.
Options parse_command_line(const Words &arguments);

// Written as for the parameter mpi_timeout.
std::chrono::seconds parse_timeout(std::string_view text);

std::string usage();

// What --version prints before the number.
inline constexpr std::string_view version_prefix = "mpiexec (Weft) ";

} // namespace weft::mpiexec
