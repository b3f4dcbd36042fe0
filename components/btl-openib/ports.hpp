// The active ports of this host's devices, and the IP addresses by which rdma_cm knows them.
#pragma once

#include "address.hpp"
#include "verbs.hpp"

#include <weft/base.h>

#include <vector>

namespace weft::btl_openib {

struct Port {
  CmId listener;
  Address address;
};

// WEFT_OK if a selected port is active, else why none is. Keeps nothing open.
weft_result find_active_port();

// Listens on every address of every selected, active port.
std::vector<Port> listen_on_ports(rdma_event_channel *events, std::uint32_t receive_size);

} // namespace weft::btl_openib
