// Lists of hosts, from the command line and from files.
#pragma once

#include "tools/mpiexec/system.hpp"

namespace weft::mpiexec {

// An entry of a list.
struct Host {
  enum class Kind {
    named,
    excluded, // ^NAME
    numbered, // +nNUMBER: that host of the file or allocation, counted from 0.
    unused,   // +e:NUMBER: so many hosts that have no ranks yet; all of them if it is 0.
  };
  static constexpr int a_slot_for_each_core = -1;

  std::string name;
  std::string user; // Empty to leave it to the remote shell.
  int slots = 1;
  int max_slots = 0; // 0 for no limit.
  bool has_stated_slots = false;
  Kind kind = Kind::named;
  int number = 0;
};

// A host may appear several times; its slots then add up.
using Hosts = std::vector<Host>;

// Such as "a,me@b:2,node[01-04]:8".
Hosts parse_host_list(const std::string &list);

// In the form of Open MPI ("a slots=2"), of Hydra ("a:2"), or of PBS (a line for each slot).
Hosts read_host_file(const std::string &path);

// Judges by names and addresses that this host knows as its own, and asks no name server.
bool is_this_host(const std::string &name);

bool is_this_user(const std::string &name);

} // namespace weft::mpiexec
