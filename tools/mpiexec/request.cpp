#include "tools/mpiexec/request.hpp"

#include "tools/mpiexec/argument_files.hpp"
#include "tools/mpiexec/parameter_flags.hpp"
#include "tools/mpiexec/placement.hpp"
#include "tools/mpiexec/rank_list.hpp"
#include "tools/mpiexec/text.hpp"
#include "tools/open_mpi_settings.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

bool maps_ranks(const Options &options) {
  const Mapping &mapping = options.mapping;
  return mapping.has_policy || mapping.ranks_per_host != 0 || mapping.ranks_each != 0 ||
         mapping.cpus_per_rank != 0 || mapping.spread != Spread::fill ||
         options.rank_list.kind != RankList::Kind::none;
}

bool binds_ranks(const Options &options) {
  return options.mapping.bind_to || options.mapping.pinning != Mapping::Pinning::none;
}

// Whether both set the same aspect of placement. A variable is then passed over: a later flag would
// replace its value only in part, or would be at odds with it in another section.
bool overlap(const Options &one, const Options &other) {
  return (maps_ranks(one) && maps_ranks(other)) || (binds_ranks(one) && binds_ranks(other)) ||
         (one.mapping.rank_spread && other.mapping.rank_spread) ||
         (!one.mapping.cpu_set.empty() && !other.mapping.cpu_set.empty());
}

void consider_variable(const std::string &prefix, const std::string &name, const Options &typed,
                       Request &request) try {
  const std::string value = environment_value((prefix + name).c_str());
  if (value.empty()) return;
  const Words flags = flags_for_parameter({name, value}).value_or(Words());
  if (overlap(parse_alone(flags), typed)) throw Error("a flag takes its place");
  append(request.arguments, flags);
  if (!flags.empty()) request.variables_taken.push_back(prefix + name);
} catch (const Error &error) {
  // What Weft cannot honour must do no harm, since the user may not know that it is set.
  request.variables_passed_over.push_back(prefix + name + ": " + error.what());
}

void take_variables(const Options &typed, Request &request) {
  for (const std::string &prefix : {std::string(params::open_mpi_prefix), std::string("PRTE_MCA_")})
    for (const tools::LauncherSetting &setting : tools::launcher_settings)
      for (const std::string &name : split(setting.names, " "))
        consider_variable(prefix, name, typed, request);
}

} // namespace

void Request::naming_variables(const std::function<void()> &action) const try {
  action();
} catch (const Error &error) {
  if (variables_taken.empty()) throw;
  throw Error(
      fmt::format("{} (the job also follows {})", error.what(), join(variables_taken, ", ")),
      error.status());
}

Request read_request(const Words &typed, bool is_spawned) {
  const Options first_look = parse_command_line(typed);
  if (first_look.action != Options::Action::run && first_look.action != Options::Action::dry_run)
    return {first_look, typed};
  if (!first_look.section_file.empty() && std::ranges::count(typed, ":") != 0)
    throw Error(fmt::format("{} names the programs, so no other section can stand beside it",
                            first_look.section_file));

  Tuning tuning = read_tune_files(first_look.tune_files);
  Request request;
  Options &options = request.options;
  Words &arguments = request.arguments;
  // A later flag wins.
  if (!is_spawned) take_variables(first_look, request);
  append(arguments, tuning.flags);
  append(arguments, typed);
  if (!first_look.section_file.empty()) append(arguments, read_sections(first_look.section_file));
  ListedRanks listed;
  request.naming_variables([&] {
    options = parse_command_line(arguments);
    listed = read_rank_list(options);
  });
  if (!listed.slots.empty()) {
    listed.slots.resize(length_of_cycle(listed.slots)); // Keeps the argument short.
    arguments.insert(arguments.begin(), "--slots-of-ranks=" + join(listed.slots, "/"));
    options = parse_command_line(arguments);
  }
  options.rank_list.hosts = std::move(listed.hosts);
  options.parameters.tuned = std::move(tuning.settings);
  excuse_open_mpi_parameters(options.parameters);
  return request;
}

} // namespace weft::mpiexec
