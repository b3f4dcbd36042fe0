#include "tools/mpiexec/profile.hpp"

#include "framework/base/params/text.hpp"
#include "tools/mpiexec/hosts.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace weft::mpiexec {
namespace {

// Only making a file tells for sure: permissions say nothing of quotas, or of what root may do.
void require_writable(const std::filesystem::path &folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  std::string trial = folder / ".trial-XXXXXX";
  if (!error && !Descriptor(mkstemp(trial.data()))) error.assign(errno, std::generic_category());
  if (error)
    throw Error(fmt::format("--profile: cannot write to {}: {}; name another folder",
                            folder.string(), error.message()));
  unlink(trial.c_str());
}

// Adds the profiler to the tools that any source of parameters has named. A parameter file that is
// a pipe is skipped, since it can be read only once and the job needs it.
void add_to_tools(params::CommandLine &parameters) {
  params::CommandLine rereadable = parameters;
  std::erase_if(rereadable.files,
                [](const std::string &file) { return std::filesystem::is_fifo(file); });
  params::Texts tools;
  for (const params::Setting &setting : params::read_sources(rereadable))
    if (setting.name == "tool") tools = params::split(setting.value);
  if (!tools.empty() && tools.front().starts_with('^'))
    throw Error(
        "--profile cannot add to a parameter tool that begins with ^; list the tools to use");
  if (!params::contains(tools, "profile")) tools.emplace_back("profile");
  std::erase_if(parameters.pairs, [](const params::Variable &pair) { return pair.name == "tool"; });
  parameters.pairs.push_back({"tool", params::join(tools)});
}

} // namespace

void prepare_profile(Options &options, const Placement &placement) {
  if (options.traces && !options.profile_directory)
    throw Error("--trace needs a folder to write to: add --profile FOLDER");
  if (!options.profile_directory) return;
  // "--profile -n 4" is a forgotten folder.
  if (options.profile_directory->empty() || options.profile_directory->starts_with('-'))
    throw Error("--profile: the folder is missing");
  const auto folder = std::filesystem::absolute(*options.profile_directory).lexically_normal();
  if (options.action == Options::Action::run && is_this_host(placement.host_of(0).name))
    require_writable(folder);

  add_to_tools(options.parameters);
  std::vector<params::Variable> &pairs = options.parameters.pairs;
  pairs.push_back({"tool_profile_directory", folder});
  if (options.traces) pairs.push_back({"tool_profile_trace", "true"});
}

} // namespace weft::mpiexec
