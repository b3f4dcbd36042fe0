#include "tools/mpiexec/display.hpp"

#include "framework/status/words.hpp"
#include "tools/mpiexec/binding.hpp"
#include "tools/mpiexec/host_choice.hpp"
#include "tools/mpiexec/remote/engines.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <fstream>

namespace weft::mpiexec {
namespace {

void print_pid(const std::string &place) {
  if (place == "-" || place == "+")
    return fmt::print(place == "-" ? stdout : stderr, "{}\n", getpid());
  if (!(std::ofstream(place) << getpid() << std::endl)) checked(-1, "write " + place);
}

void print_allocation(const Options &options) {
  for (const Host &host : choose_hosts(options, first_to_name_hosts(options), {}))
    fmt::print("host {} has {}\n", host.name, status::counted(host.slots, "slot"));
}

void print_cpus(const Mapping &mapping) {
  int number = 0;
  for (const Cpus &socket : usable_parts(mapping, Level::socket))
    fmt::print("socket {} of {} has {}\n", number++, this_hostname(), describe_cpus(socket));
}

void print_map(const Options &options, const Placement &placement) {
  const bool remote = needs_engine(options, placement);
  // Other hosts divide their CPUs themselves.
  const std::vector<Cpus> cpus =
      remote ? std::vector<Cpus>() : plan_binding(options.mapping, placement.size());
  for (int rank = 0; rank < placement.size(); ++rank)
    fmt::print("rank {} on {}{}: {}\n", rank, placement.host_of(rank).name,
               remote ? "" : ", " + describe_binding(cpus[rank]),
               join(options.programs[placement.ranks()[rank].program].command, " "));
}

} // namespace

void display(const Request &request, const Placement &placement) {
  const Options &options = request.options;
  if (options.action == Options::Action::dry_run) {
    for (const std::string &name : request.variables_taken) fmt::print("following {}\n", name);
    for (const std::string &why : request.variables_passed_over)
      fmt::print("passing over {}\n", why);
  }
  const Displays &wanted = options.displays;
  if (!wanted.pid.empty()) print_pid(wanted.pid);
  if (wanted.allocation) print_allocation(options);
  if (wanted.cpus) print_cpus(options.mapping);
  if (wanted.map || options.action == Options::Action::dry_run) print_map(options, placement);
  if (std::fflush(stdout) != 0) checked(-1, "write the output");
}

} // namespace weft::mpiexec
