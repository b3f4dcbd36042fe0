#include "tools/mpiexec/rank_environment.hpp"

#include "tools/mpiexec/abi.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <cstring>

namespace weft::mpiexec {
namespace {

// The variables that ranks keep even with -genvnone: what a login would set, what a batch system
// sets on each host, and what Weft, its launch engines and their libraries need.
constexpr std::string_view essential_names =
    "HOME USER LOGNAME SHELL PATH LD_LIBRARY_PATH PWD TMPDIR WEFT_* OMPI_* MPIEXEC_* PMI* PRTE_* "
    "HYDRA_* SLURM* PBS_* LSB_* LSF_* SGE_* FI_* CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES";

// The rank's share of the GPUs that the job may use. Without a list, nobody here knows how many the
// host has, and CUDA passes over numbers that are too high.
std::string gpus_of(int local_rank, int gpus_per_rank, const Words &visible) {
  constexpr std::size_t most_gpus = 1024;
  const std::size_t first = static_cast<std::size_t>(local_rank) * gpus_per_rank;
  const std::size_t end = first + gpus_per_rank;
  if (end > (visible.empty() ? most_gpus : visible.size()))
    throw Error(fmt::format("-gpus-per-proc: it would need {} GPUs in CUDA_VISIBLE_DEVICES", end));
  Words own;
  for (std::size_t gpu = first; gpu < end; ++gpu)
    own.push_back(visible.empty() ? std::to_string(gpu) : visible[gpu]);
  return join(own);
}

void extend(Variables &variables, const Extension &extension) {
  const std::string old = value_for_rank(extension.name, variables);
  const std::string separator = old.empty() ? "" : extension.separator;
  variables[extension.name] =
      extension.goes_first ? extension.value + separator + old : old + separator + extension.value;
}

} // namespace

Words inherited_names(const Options &options, const Program &program) {
  Words names = program.inherited_names.value_or(options.inherited_names);
  append(names, options.exported_names);
  append(names, split(essential_names, " "));
  return names;
}

Variables rank_variables(const Options &options, const Placement &placement, int rank) {
  const Placement::Rank &place = placement.ranks()[rank];
  Variables variables = options.programs[place.program].variables;
  variables.insert(options.variables.begin(), options.variables.end());
  for (const Extension &extension : options.extensions) extend(variables, extension);
  offer_libraries(options.abi, variables);
  if (const char *name = "CUDA_VISIBLE_DEVICES"; options.gpus_per_rank >= 0) {
    variables[name] = gpus_of(place.local_rank, options.gpus_per_rank,
                              params::split(value_for_rank(name, variables)));
  }
  const auto set = [&](std::initializer_list<const char *> names, int value) {
    for (const char *name : names) variables[name] = std::to_string(value);
  };
  set({"PMI_RANK", "OMPI_COMM_WORLD_RANK"}, rank);
  set({"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "OMPI_UNIVERSE_SIZE"}, placement.size());
  set({"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK"},
      place.local_rank);
  set({"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}, placement.host_of(rank).ranks);
  set({"WEFT_APP_NUMBER"}, place.program); // To a launch engine, all sections are one program.
  return variables;
}

Words environment_with(const Variables &variables, const Words &inherited_names) {
  Words assignments;
  for (const auto &[name, value] : variables)
    assignments.push_back(fmt::format("{}={}", name, value));
  for (char **entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!variables.contains(name) && matches_any(name, inherited_names))
      assignments.emplace_back(*entry);
  }
  return assignments;
}

} // namespace weft::mpiexec
