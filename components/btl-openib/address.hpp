// How a port is known to peers, and which pair of ports joins two ranks.
#pragma once

#include <infiniband/verbs.h>
#include <netinet/in.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft::btl_openib {

// What a process publishes of each port that it listens on.
struct Address {
  union {
    sockaddr_in6 v6; // The largest comes first, so that {} clears all.
    sockaddr_in v4;
    sockaddr any;
  } socket;
  std::uint32_t prefix_bits;
  std::uint32_t max_transfer; // The port's max_msg_sz.
  std::uint32_t receive_size; // Of each receive buffer.
  std::uint16_t gigabits_per_s;
  std::uint16_t link_layer;          // IBV_LINK_LAYER_INFINIBAND or _ETHERNET.
  std::uint32_t preference;          // The place of its device in the rank's own order, from 0.
  char name[IBV_SYSFS_NAME_MAX + 4]; // "mlx5_0:1"

  std::string describe() const;
  bool shares_subnet(const Address &other) const;
};

// The bytes of an IPv4 or IPv6 address, without its port.
std::span<const std::uint8_t> bytes_of(const sockaddr &address);

// Returns the indices of the two addresses that join two ranks, or -1 twice. Among the pairs with
// the same link layer and family, those on a shared subnet win, then the fastest, and then those
// that the ranks prefer. Both ranks pass the lower rank's addresses first and so choose alike.
// Memory that one rank exposes is therefore registered on the device that the other's reads reach.
std::pair<int, int> choose_addresses(std::span<const Address> lower,
                                     std::span<const Address> higher);

} // namespace weft::btl_openib
