// What the ranks of a site trial find out. It travels through the launcher, and not through the
// links that are on trial.
#pragma once

#include <weft/base.h>

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

namespace weft::btl_check::site {

using Texts = std::vector<std::string>;

struct Interface {
  std::string name, address;
  std::string subnet; // "10.0.0.0/24"
  int mtu = 0;
  int megabits_per_s = 0; // Zero if unknown.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interface, name, address, subnet, mtu, megabits_per_s)

// A host, as one of its ranks sees it.
struct Host {
  std::string name;
  Texts facts;
  Texts wrong_settings; // Each says what to do.
  bool has_active_rdma_port = false;
  std::vector<Interface> interfaces;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Host, name, facts, wrong_settings, has_active_rdma_port,
                                   interfaces)

// The path between two ranks, as measured by `from`. The bandwidth is that of data towards it.
struct Path {
  weft_peer from = 0, to = 0;
  std::string transport;
  Texts refusals;                 // Why each transport of higher priority does not serve.
  std::string fallback;           // Why the first choice has failed to connect, if it has.
  std::string failure;            // Empty if all data arrived intact.
  bool is_only_a_symptom = false; // It has failed only in waiting for the peer to measure.
  double latency_us = 0, megabytes_per_s = 0; // Zero unless measured.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Path, from, to, transport, refusals, fallback, failure,
                                   is_only_a_symptom, latency_us, megabytes_per_s)

struct Results {
  std::vector<Host> host_of_rank;
  std::vector<Path> paths;
};

} // namespace weft::btl_check::site
