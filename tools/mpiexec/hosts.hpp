// Lists of hosts, from the command line, from files and from Slurm.
#pragma once

#include "tools/mpiexec/system.hpp"

namespace weft::mpiexec {

struct Host {
  std::string name;
  int slots = 1;
  int max_slots = 0; // 0 for no limit.
};

// A host may appear several times; its slots then add up.
using Hosts = std::vector<Host>;

// Such as "a,b:2,node[01-04]:8".
Hosts parse_host_list(const std::string &list);

// In the form of Open MPI ("a slots=2"), of Hydra ("a:2"), or of PBS (a line for each slot).
Hosts read_host_file(const std::string &path);

bool in_slurm_allocation();
Hosts slurm_hosts();

// Judges by names and addresses that this host knows as its own, and asks no name server.
bool is_this_host(const std::string &name);

} // namespace weft::mpiexec
