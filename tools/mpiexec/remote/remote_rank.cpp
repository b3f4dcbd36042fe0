#include "tools/mpiexec/remote/remote_rank.hpp"

#include "launch/nesting.hpp"
#include "launch/process_mapping.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/remote/rank_supervisor.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <memory>
#include <numeric>
#include <sstream>

namespace weft::mpiexec {
namespace {

// Linux limits one argument to 128 KiB, and Hydra the number of arguments.
constexpr std::size_t longest_argument = 1 << 16;

constexpr const char *library_path_variable = "LD_LIBRARY_PATH";

// All that a rank needs in order to start as it would on the user's host, but for the hosts' map.
struct RankPlan {
  EngineTraits engine;
  std::string job;
  std::chrono::nanoseconds grace_period;
  std::string directory, library_path;
  std::vector<int> program_sizes;
  Words arguments;
};

// Null-terminated fields.
std::string encode(const RankPlan &plan) {
  std::string sizes;
  for (const int size : plan.program_sizes) sizes += fmt::format("{} ", size);
  std::string bytes;
  for (const std::string &field :
       {plan.engine.rank_variable, std::to_string(static_cast<int>(plan.engine.loses_last_output)),
        plan.job, std::to_string(plan.grace_period.count()), plan.directory, plan.library_path,
        sizes})
    bytes += field + '\0';
  for (const std::string &argument : plan.arguments) bytes += argument + '\0';
  return pmi::to_hex(bytes);
}

RankPlan decode(std::string_view text) {
  std::istringstream bytes(pmi::from_hex(text).value_or(""));
  Words fields;
  for (std::string field; std::getline(bytes, field, '\0');) fields.push_back(field);
  constexpr int first_argument = 7;
  if (std::ssize(fields) <= first_argument) throw misused_internal_flag(become_rank_flag);
  RankPlan plan{.engine = {.rank_variable = fields[0], .loses_last_output = fields[1] == "1"},
                .job = fields[2],
                .grace_period = std::chrono::nanoseconds(std::atoll(fields[3].c_str())),
                .directory = fields[4],
                .library_path = fields[5],
                .arguments = Words(fields.begin() + first_argument, fields.end())};
  for (const std::string &size : split(fields[6], " "))
    plan.program_sizes.push_back(parse_count(size));
  return plan;
}

// Blocks of (first host, hosts, ranks on each).
std::string process_mapping(const Placement &placement) {
  const std::vector<Placement::Run> runs = placement.shortest_cycle();
  Words blocks;
  for (std::size_t first = 0, hosts = 0; first < runs.size(); first += hosts) {
    const auto [host, ranks] = runs[first];
    for (hosts = 1; first + hosts < runs.size(); ++hosts)
      if (runs[first + hosts] != Placement::Run{host + static_cast<int>(hosts), ranks}) break;
    blocks.push_back(fmt::format("({},{},{})", host, hosts, ranks));
  }
  return fmt::format("(vector,{})", join(blocks, ","));
}

// The job's placement, from the plan and the process mapping. Its hosts have numbers for names.
Placement placement_of(const RankPlan &plan) {
  const std::vector<std::int32_t> hosts =
      pmi::MappingParser(environment_value(pmi::mapping_variable),
                         std::accumulate(plan.program_sizes.begin(), plan.program_sizes.end(), 0))
          .host_of_rank();
  if (hosts.empty())
    throw Error(fmt::format("the launch engine has not passed on {}", pmi::mapping_variable));
  Placement placement;
  for (int program = 0; program < std::ssize(plan.program_sizes); ++program)
    for (int count = 0; count < plan.program_sizes[program]; ++count)
      placement.add(program, std::to_string(hosts[placement.size()]));
  return placement;
}

[[noreturn]] void start(const RankPlan &plan, int rank) {
  const Options options = parse_command_line(plan.arguments);
  const Placement placement = placement_of(plan);
  // A directory that this host lacks matters only if the program is to start in it.
  if (chdir(plan.directory.c_str()) == 0)
    setenv("PWD", plan.directory.c_str(), 1);
  else if (!options.programs.at(placement.ranks().at(rank).program).directory.starts_with('/'))
    checked(-1, "enter " + plan.directory + " (--wdir names another)");
  // Restore the user's library path. PRRTE puts its own libraries first, on all hosts but that of
  // mpiexec, and ranks that load different versions of libpmix never find each other.
  if (plan.library_path.empty())
    unsetenv(library_path_variable);
  else
    setenv(library_path_variable, plan.library_path.c_str(), 1);
  launch::mark_as_supervisor(placement.size());
  supervise({options, placement, rank, plan.job, plan.grace_period, plan.engine.loses_last_output});
}

} // namespace

Words remote_rank_command(const Words &arguments, const Placement &placement,
                          const EngineTraits &engine, const std::string &job) {
  // The ranks use this mapping as well as their supervisors, since Hydra and Slurm would take a
  // host that is listed twice for two hosts.
  setenv(pmi::mapping_variable, process_mapping(placement).c_str(), 1);
  // Unlike getcwd(), this keeps the symbolic links in the user's path, which other hosts may need.
  const std::unique_ptr<char, void (*)(void *)> directory(get_current_dir_name(), std::free);
  if (!directory) checked(-1, "find the current directory");
  RankPlan plan{.engine = engine,
                .job = job,
                .grace_period = launch::grace_period(),
                .directory = directory.get(),
                .library_path = environment_value(library_path_variable),
                .program_sizes = std::vector<int>(placement.ranks().back().program + 1),
                .arguments = arguments};
  for (const Placement::Rank &rank : placement.ranks()) ++plan.program_sizes[rank.program];

  const std::string text = encode(plan);
  Words command{own_program(), std::string(become_rank_flag), PACKAGE_VERSION};
  for (std::size_t offset = 0; offset < text.size(); offset += longest_argument)
    command.push_back(text.substr(offset, longest_argument));
  return command;
}

void become_remote_rank(const Words &arguments) {
  if (arguments.size() < 2 || arguments[1] != PACKAGE_VERSION)
    throw Error(fmt::format("{} is for the use of mpiexec {}", become_rank_flag, PACKAGE_VERSION));
  const RankPlan plan = decode(join({arguments.begin() + 2, arguments.end()}, ""));
  const int rank =
      pmi::parse_integer(environment_value(plan.engine.rank_variable.c_str())).value_or(-1);
  if (rank < 0)
    throw Error(fmt::format("the engine has set no valid {} on {}", plan.engine.rank_variable,
                            this_hostname()));
  try {
    start(plan, rank);
  } catch (const Error &error) {
    fail_remote_rank(rank,
                     {error.status(), fmt::format("{}: {}", name_of_rank(rank), error.what())});
  }
}

Words signal_ranks_command(const std::string &job, int job_size, int signal) {
  return {own_program(), std::string(signal_ranks_flag), job, std::to_string(job_size),
          std::to_string(signal)};
}

void signal_ranks(const Words &arguments) {
  if (arguments.size() != 4) throw misused_internal_flag(signal_ranks_flag);
  signal_supervisors(arguments[1], parse_count(arguments[2]), parse_count(arguments[3]));
}

} // namespace weft::mpiexec
