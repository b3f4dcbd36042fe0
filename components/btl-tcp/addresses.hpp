// This host's addresses, and the order in which to try another's.
#pragma once

#include <net/if.h>
#include <netinet/in.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft::btl_tcp {

// An IP address and port.
union SocketAddress {
  sockaddr_in6 v6; // The largest comes first, so that {} clears all.
  sockaddr_in v4;
  sockaddr any;

  int family() const { return any.sa_family; }
  socklen_t size() const { return family() == AF_INET ? sizeof v4 : sizeof v6; }
  std::span<const std::uint8_t> bytes() const;
  void set_port(int port) { (family() == AF_INET ? v4.sin_port : v6.sin6_port) = htons(port); }

  std::string host() const;
  std::string in_words() const;
};

// One address of an interface. A process publishes those that it listens on.
struct Address {
  SocketAddress socket_address;
  std::uint32_t megabits_per_s; // Zero if the interface has no carrier.
  std::uint16_t prefix_bits;
  bool loopback;
  char interface[IF_NAMESIZE + 1]; // Leaves no padding to be published.

  bool contains(const SocketAddress &other) const;
};

// The addresses of all interfaces that are up.
std::vector<Address> host_addresses();

// The addresses that if_include and if_exclude leave. Throws std::runtime_error, saying why, if
// that is none or an item is malformed.
std::vector<Address> select(std::span<const Address> all);

// The addresses of a peer that are worth trying from a host that has `own`, the fastest of those
// that are likely to work first.
std::vector<SocketAddress> in_order_of_preference(std::span<const Address> theirs,
                                                  std::span<const Address> own, bool same_host);

} // namespace weft::btl_tcp
