#include "tools/mpiexec/remote_rank.hpp"

#include "launch/nesting.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/rank_supervisor.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <sstream>

namespace weft::mpiexec {
namespace {

// Linux limits one argument to 128 KiB, and Hydra the number of arguments.
constexpr std::size_t longest_argument = 1 << 16;

// All that a rank needs in order to start as it would on the user's host.
struct RankPlan {
  std::string rank_variable;
  std::string job;
  std::chrono::nanoseconds grace_period;
  std::string directory;
  Placement placement;
  Words arguments;
};

// Null-terminated fields. The placement is one of them, with "PROGRAM HOST" for each rank.
std::string encode(const RankPlan &plan) {
  std::string places;
  for (const Placement::Rank &rank : plan.placement.ranks())
    places += fmt::format("{} {} ", rank.program, plan.placement.hosts()[rank.host].name);
  std::string bytes;
  for (const std::string &field :
       {plan.rank_variable, plan.job, std::to_string(plan.grace_period.count()), plan.directory,
        places})
    bytes += field + '\0';
  for (const std::string &argument : plan.arguments) bytes += argument + '\0';
  return pmi::to_hex(bytes);
}

RankPlan decode(std::string_view text) {
  std::istringstream bytes(pmi::from_hex(text).value_or(""));
  RankPlan plan;
  std::string field;
  std::getline(bytes, plan.rank_variable, '\0');
  std::getline(bytes, plan.job, '\0');
  std::getline(bytes, field, '\0');
  plan.grace_period = std::chrono::nanoseconds(std::strtoll(field.c_str(), nullptr, 10));
  std::getline(bytes, plan.directory, '\0');
  std::getline(bytes, field, '\0');
  std::istringstream places(field);
  for (int program = 0; places >> program >> field;) plan.placement.add(program, field);
  while (std::getline(bytes, field, '\0')) plan.arguments.push_back(field);
  if (plan.arguments.empty())
    throw Error(fmt::format("{} is for mpiexec's own use", become_rank_flag));
  return plan;
}

[[noreturn]] void start(const RankPlan &plan, int rank) {
  const Options options = parse_command_line(plan.arguments);
  const Placement::Rank &place = plan.placement.ranks()[rank];
  // A directory that this host lacks matters only if the program is to start in it.
  if (chdir(plan.directory.c_str()) != 0 &&
      !options.programs.at(place.program).directory.starts_with('/'))
    checked(-1, "enter " + plan.directory + " (--wdir names another)");

  const Cpus cpus =
      plan_binding(options.mapping, plan.placement.host_of(rank).ranks)[place.local_rank];
  if (options.report_bindings)
    fmt::print(stderr, "weft: rank {} on {} is {}\n", rank, this_hostname(),
               describe_binding(cpus));
  launch::mark_as_supervisor(plan.placement.size());
  RankProcess process(options, plan.placement, rank, cpus);
  supervise_rank(process, options, rank, plan.job, plan.grace_period);
}

} // namespace

Words remote_rank_command(const Words &arguments, const Placement &placement,
                          const std::string &rank_variable, const std::string &job) {
  const std::string text = encode({.rank_variable = rank_variable,
                                   .job = job,
                                   .grace_period = launch::grace_period(),
                                   .directory = std::filesystem::current_path(),
                                   .placement = placement,
                                   .arguments = arguments});
  Words command{std::filesystem::read_symlink("/proc/self/exe"), std::string(become_rank_flag)};
  for (std::size_t offset = 0; offset < text.size(); offset += longest_argument)
    command.push_back(text.substr(offset, longest_argument));
  return command;
}

void become_remote_rank(const Words &arguments) {
  const RankPlan plan = decode(join({arguments.begin() + 1, arguments.end()}, ""));
  const int rank = pmi::parse_integer(environment_value(plan.rank_variable.c_str())).value_or(-1);
  if (rank < 0 || rank >= plan.placement.size())
    throw Error(
        fmt::format("the engine has set no valid {} on {}", plan.rank_variable, this_hostname()));
  try {
    start(plan, rank);
  } catch (const Error &error) {
    fail_remote_rank(error.status(),
                     fmt::format("rank {} on {}: {}", rank, this_hostname(), error.what()));
  }
}

Words signal_ranks_command(const std::string &job, int job_size, int signal) {
  return {std::filesystem::read_symlink("/proc/self/exe"), std::string(signal_ranks_flag), job,
          std::to_string(job_size), std::to_string(signal)};
}

void signal_ranks(const Words &arguments) {
  if (arguments.size() != 4)
    throw Error(fmt::format("{} is for mpiexec's own use", signal_ranks_flag));
  signal_supervisors(arguments[1], parse_count(arguments[2]), parse_count(arguments[3]));
}

} // namespace weft::mpiexec
