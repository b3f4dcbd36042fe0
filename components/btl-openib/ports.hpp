// The active ports of this host's devices, and the IP addresses by which rdma_cm knows them.
#pragma once

#include "verbs.hpp"

#include <weft/base.h>

#include <netinet/in.h>

#include <span>
#include <vector>

namespace weft::btl_openib {

// What a process publishes of each port that it listens on.
struct Address {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } socket;
  std::uint32_t prefix_bits;
  std::uint32_t max_transfer;        // The port's max_msg_sz.
  std::uint32_t receive_size;        // Of each receive buffer.
  char name[IBV_SYSFS_NAME_MAX + 4]; // "mlx5_0:1"

  std::string describe() const;
  bool shares_subnet(const Address &other) const;
};

struct Port {
  Endpoint listener;
  Address address;
};

// WEFT_OK if a selected port is active, else why none is. Keeps nothing open.
weft_result find_active_port();

// Listens on every address of every selected, active port.
std::vector<Port> listen_on_ports(rdma_event_channel *events, std::uint32_t receive_size);

// Which of two ranks' addresses join them, as indices, or -1 twice. Given the lower rank's first,
// both ranks choose alike; so memory that one exposes is on the device that the other's reads
// reach.
std::pair<int, int> choose_addresses(std::span<const Address> lower,
                                     std::span<const Address> higher);

} // namespace weft::btl_openib
