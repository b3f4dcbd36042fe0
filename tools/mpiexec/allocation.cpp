#include "tools/mpiexec/allocation.hpp"

#include "tools/mpiexec/text.hpp"
#include "tools/mpiexec/text_file.hpp"

#include <fmt/core.h>

#include <array>

namespace weft::mpiexec {
namespace {

Hosts slurm_hosts(const std::string &node_list) {
  if (!in_slurm_allocation()) return {};
  Hosts hosts = parse_host_list(node_list);
  // Such as "4(x2),1": two hosts with four tasks, then one with one.
  in_context("SLURM_TASKS_PER_NODE", [&] {
    auto host = hosts.begin();
    for (const std::string &group : split(environment_value("SLURM_TASKS_PER_NODE"), ",")) {
      const Words numbers = split(group, "(x)");
      const int repeats = numbers.size() > 1 ? parse_count(numbers[1]) : 1;
      for (int i = 0; i < repeats && host != hosts.end(); ++i, ++host)
        host->slots = parse_count(numbers.empty() ? group : numbers[0]);
    }
  });
  return hosts;
}

// The words at `first` are a host's name and its number of slots.
void add_host(Hosts &hosts, const Words &words, std::size_t first) {
  if (first + 1 == words.size())
    throw Error(fmt::format("the number of slots is missing after {}", words[first]));
  std::ranges::move(parse_host_list(words[first] + ':' + words[first + 1]),
                    std::back_inserter(hosts));
}

// Such as "a 4 b 2".
Hosts lsf_hosts(const std::string &list) {
  const Words words = split(list, " \t\r\n");
  Hosts hosts;
  for (std::size_t first = 0; first < words.size(); first += 2) add_host(hosts, words, first);
  return hosts;
}

// Lines such as "a 4 all.q@a UNDEFINED": the host, its slots, the queue and the cores.
Hosts grid_engine_hosts(const std::string &path) {
  Hosts hosts;
  for_each_line(path, "host file", [&](const std::string &line, const std::string &) {
    if (const Words words = split(without_comment(line), " "); !words.empty())
      add_host(hosts, words, 0);
  });
  if (hosts.empty()) throw Error(fmt::format("the host file {} names no host", path));
  return hosts;
}

struct HostVariable {
  std::string_view system;
  const char *name;
  Hosts (*read)(const std::string &value);
};

// Slurm comes first, since its wrappers for PBS scripts set PBS's variables too.
constexpr std::array host_variables{
    HostVariable{"slurm", "SLURM_JOB_NODELIST", slurm_hosts},
    HostVariable{"pbs", "PBS_NODEFILE", read_host_file},
    HostVariable{"lsf", "LSB_MCPU_HOSTS", lsf_hosts},
    HostVariable{"lsf", "LSB_DJOB_HOSTFILE", read_host_file},
    HostVariable{"lsf", "LSB_HOSTS", parse_host_list},
    HostVariable{"sge", "PE_HOSTFILE", grid_engine_hosts},
    HostVariable{"cobalt", "COBALT_NODEFILE", read_host_file},
    HostVariable{"ll", "LOADL_HOSTFILE", read_host_file},
};

} // namespace

Hosts allocated_hosts(const std::string &system) {
  Hosts hosts;
  for (const HostVariable &variable : host_variables) {
    const std::string value = environment_value(variable.name);
    if (value.empty() || !(system.empty() || system == variable.system)) continue;
    in_context(variable.name, [&] { hosts = variable.read(value); });
    if (!hosts.empty()) return hosts;
  }
  if (!system.empty() && system != "user")
    throw Error(fmt::format("-rmk {0}: this is no allocation of {0}", system));
  return hosts;
}

bool in_slurm_allocation() {
  return !environment_value("SLURM_JOB_ID").empty() &&
         !environment_value("SLURM_JOB_NODELIST").empty();
}

} // namespace weft::mpiexec
