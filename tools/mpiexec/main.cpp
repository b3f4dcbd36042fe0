// mpiexec: starts an MPI job on this host, or hands it to a launch engine that reaches others.
#include "framework/base/loader/check.hpp"
#include "launch/spawn.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/binding.hpp"
#include "tools/mpiexec/display.hpp"
#include "tools/mpiexec/guard.hpp"
#include "tools/mpiexec/help.hpp"
#include "tools/mpiexec/job.hpp"
#include "tools/mpiexec/launching.hpp"
#include "tools/mpiexec/profile.hpp"
#include "tools/mpiexec/remote/engines.hpp"
#include "tools/mpiexec/remote/remote_job.hpp"
#include "tools/mpiexec/remote/remote_rank.hpp"
#include "tools/mpiexec/remote/survey.hpp"
#include "tools/mpiexec/request.hpp"
#include "tools/mpiexec/spawned.hpp"
#include "tools/mpiexec/text.hpp"
#include "tools/standard_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdlib>

namespace weft::mpiexec {
namespace {

// Opens /dev/null for each standard stream that is closed. Otherwise the next descriptor to be
// opened would pass for that stream.
void fill_closed_standard_streams() {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream)
    if (fcntl(stream, F_GETFD) < 0) checked(open("/dev/null", O_RDWR), "open /dev/null");
}

void default_timeout(Options &options) {
  const char *text = std::getenv("MPIEXEC_TIMEOUT");
  if (options.timeout || text == nullptr || *text == '\0') return;
  in_context("MPIEXEC_TIMEOUT", [&] { options.timeout = parse_timeout(text); });
}

// Ranks inherit this process's environment, on any host.
void prepare_environment(const Options &options) {
  for (const std::string &name : options.exported_names)
    if (std::getenv(name.c_str()) == nullptr && !name.ends_with('*'))
      fmt::print(stderr, "weft: -x {0}: {0} is not set, so the ranks will not have it\n", name);
  for (const params::Variable &variable : loader::prepare_job(options.parameters))
    checked(setenv(variable.name.c_str(), variable.value.c_str(), 1), "set " + variable.name);
}

Placement place_ranks(const Request &request) {
  Placement placement;
  request.naming_variables([&] {
    placement = Placement::plan(request.options);
    // Plans the binding once now, only so that an error can name Open MPI's variables. They are no
    // longer known when the ranks are bound.
    if (!request.variables_taken.empty() && !needs_engine(request.options, placement))
      plan_binding(request.options.mapping, placement.size());
  });
  return placement;
}

void print_engine(const Options &options, const Placement &placement, const Words &arguments) {
  if (!needs_engine(options, placement)) return;
  Words command = plan_engine(options, placement, arguments).command;
  command.erase(std::find(command.begin(), command.end(), become_rank_flag) + 1, command.end());
  fmt::print("through {} ...\n", join(command, " "));
}

void run_job(const Words &typed, const Origin &origin) {
  Request request = read_request(typed, origin.is_spawned());
  Options &options = request.options;
  const Words &arguments = request.arguments;
  if (options.action == Options::Action::help) return fmt::print("{}", usage(options.help_topic));
  if (options.action == Options::Action::manual) return fmt::print("{}", manual_of_flags());
  if (options.action == Options::Action::version)
    return fmt::print("{}{}\n", version_prefix, PACKAGE_VERSION);

  default_timeout(options);
  const Placement placement = place_ranks(request);
  settle_launching(options, placement);
  prepare_profile(options, placement);
  prepare_environment(options);
  if (options.checks && launch::tolerates_failures())
    throw Error("--check cannot follow a job that loses ranks; use it or --with-ft, but not both");
  display(request, placement);
  if (options.action == Options::Action::dry_run)
    return print_engine(options, placement, arguments);
  if (needs_engine(options, placement))
    run_remote_job(options, placement, origin, plan_engine(options, placement, arguments));
  Job(options, placement, origin, fork_supervisor("weft-job")).run();
}

void run(Words arguments) {
  if (!arguments.empty() && arguments[0] == become_rank_flag) become_remote_rank(arguments);
  if (!arguments.empty() && arguments[0] == signal_ranks_flag) return signal_ranks(arguments);
  if (!arguments.empty() && arguments[0] == ask_ranks_flag) return ask_ranks(arguments);
  if (!arguments.empty() && arguments[0] == launch::spawn::become_child_flag)
    become_child(arguments);
  const Origin origin = take_origin(arguments);
  try {
    run_job(arguments, origin);
  } catch (const std::exception &error) {
    if (!origin.fail_spawn(error.what())) throw;
  }
}

} // namespace
} // namespace weft::mpiexec

int main(int argc, char **argv) try {
  weft::mpiexec::fill_closed_standard_streams();
  weft::mpiexec::run({argv + 1, argv + argc});
  weft::tools::finish_standard_output();
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "weft: %s\n", error.what());
  const auto *own = dynamic_cast<const weft::mpiexec::Error *>(&error);
  return own != nullptr ? own->status() : 1;
}
