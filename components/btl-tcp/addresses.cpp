#include "addresses.hpp"

#include <weft/params.hpp>
#include <weft/progress.hpp>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <bit>
#include <charconv>
#include <cstring>
#include <memory>
#include <system_error>
#include <tuple>

namespace weft::btl_tcp {
namespace {

weft_result check_items(const weft_param *param, const char *text);

const Param<List> if_include{
    "if_include",
    "",
    "Use only these interfaces, by name (eth0) or by subnet (10.1.0.0/16, fd00::/8).",
    {.check = check_items}};
const Param<List> if_exclude{
    "if_exclude", "", "Do not use these interfaces, by name or by subnet.", {.check = check_items}};

SocketAddress socket_address_of(const sockaddr &address, int family) {
  SocketAddress socket_address{.v6 = {}};
  std::memcpy(&socket_address, &address,
              family == AF_INET ? sizeof socket_address.v4 : sizeof socket_address.v6);
  socket_address.any.sa_family = family;
  return socket_address;
}

bool parse_host(const std::string &text, SocketAddress &socket_address) {
  socket_address.any.sa_family = text.find(':') == std::string::npos ? AF_INET : AF_INET6;
  void *bytes = const_cast<std::uint8_t *>(socket_address.bytes().data());
  return inet_pton(socket_address.family(), text.c_str(), bytes) == 1;
}

// An item is an interface's name, an address or a subnet.
bool matches(const std::string &item, const Address &address) {
  if (item.find_first_of(" \t") != std::string::npos)
    throw std::runtime_error("no interface has a space in its name; put commas between them");
  const std::size_t slash = item.find('/');
  Address subnet{};
  const bool numeric = parse_host(item.substr(0, slash), subnet.socket_address);
  const std::size_t most_bits = 8 * subnet.socket_address.bytes().size();
  subnet.prefix_bits = most_bits;
  if (slash == std::string::npos)
    return numeric ? subnet.contains(address.socket_address) : item == address.interface;

  const char *end = item.data() + item.size();
  const auto [stop, error] = std::from_chars(item.data() + slash + 1, end, subnet.prefix_bits);
  if (!numeric || error != std::errc() || stop != end || subnet.prefix_bits > most_bits)
    throw std::runtime_error(item + " is no subnet; write one as 10.1.0.0/16");
  return subnet.contains(address.socket_address);
}

weft_result check_items(const weft_param * /*param*/, const char *text) try {
  for (const std::string &item : split_list(text)) matches(item, Address{});
  return WEFT_OK;
} catch (const std::runtime_error &error) {
  return weft_because(WEFT_FAILED, "%s", error.what());
}

bool is_listed(const List &items, const Address &address) {
  return std::ranges::any_of(items,
                             [&](const std::string &item) { return matches(item, address); });
}

// Different hosts tend to give these bridges the same private subnet, although it does not join
// them.
bool is_container_bridge(const Address &address) {
  constexpr std::array prefixes{"docker", "br-", "virbr", "cni", "podman", "lxcbr", "lxdbr"};
  return std::ranges::any_of(prefixes, [&address](std::string_view prefix) {
    return std::string_view(address.interface).starts_with(prefix);
  });
}

std::uint32_t speed_of(const ifaddrs &interface) {
  constexpr std::uint32_t if_unknown = 10'000; // As for a virtual machine's adapter.
  if ((interface.ifa_flags & IFF_RUNNING) == 0) return 0;
  ethtool_cmd settings{.cmd = ETHTOOL_GSET};
  ifreq request{.ifr_ifru = {.ifru_data = reinterpret_cast<char *>(&settings)}};
  std::string_view(interface.ifa_name).copy(request.ifr_name, sizeof request.ifr_name - 1);
  const Descriptor any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ioctl(any_socket.get(), SIOCETHTOOL, &request);
  const std::uint32_t speed = ethtool_cmd_speed(&settings);
  return speed == 0 || speed == static_cast<std::uint32_t>(SPEED_UNKNOWN) ? if_unknown : speed;
}

} // namespace

std::span<const std::uint8_t> SocketAddress::bytes() const {
  if (family() == AF_INET6) return v6.sin6_addr.s6_addr;
  return {reinterpret_cast<const std::uint8_t *>(&v4.sin_addr), sizeof v4.sin_addr};
}

std::string SocketAddress::host() const {
  char text[INET6_ADDRSTRLEN] = "";
  inet_ntop(family(), bytes().data(), text, sizeof text);
  return text;
}

std::string SocketAddress::in_words() const {
  return family() == AF_INET ? fmt::format("{}:{}", host(), ntohs(v4.sin_port))
                             : fmt::format("[{}]:{}", host(), ntohs(v6.sin6_port));
}

bool Address::contains(const SocketAddress &other) const {
  if (socket_address.family() != other.family()) return false;
  const auto own = socket_address.bytes();
  const auto [here, there] = std::mismatch(own.begin(), own.end(), other.bytes().begin());
  return here == own.end() ||
         8 * (here - own.begin()) + std::countl_zero<std::uint8_t>(*here ^ *there) >= prefix_bits;
}

std::vector<Address> host_addresses() {
  ifaddrs *first = nullptr;
  if (getifaddrs(&first) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot list the interfaces");
  const std::unique_ptr<ifaddrs, Deleter<freeifaddrs>> interfaces(first);

  std::vector<Address> addresses;
  for (const ifaddrs *entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((entry->ifa_flags & IFF_UP) == 0 || (family != AF_INET && family != AF_INET6)) continue;
    Address address{.socket_address = socket_address_of(*entry->ifa_addr, family),
                    .megabits_per_s = speed_of(*entry),
                    .loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0};
    // A link-local address is useless without the connecting host's own name for the interface.
    if (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address.socket_address.v6.sin6_addr)) continue;
    const SocketAddress mask = socket_address_of(*entry->ifa_netmask, family);
    for (const std::uint8_t byte : mask.bytes()) address.prefix_bits += std::popcount(byte);
    std::string_view(entry->ifa_name).copy(address.interface, sizeof address.interface - 1);
    addresses.push_back(address);
  }
  return addresses;
}

std::vector<Address> select(std::span<const Address> all) {
  const List included = *if_include, excluded = *if_exclude;
  std::vector<Address> selected;
  std::string names;
  for (const Address &address : all) {
    const bool wanted = included.empty() || is_listed(included, address);
    if (!is_listed(excluded, address) && wanted) selected.push_back(address);
    names += fmt::format("{} {} ({}/{})", names.empty() ? "" : ",", address.interface,
                         address.socket_address.host(), address.prefix_bits);
  }
  if (all.empty()) throw std::runtime_error("no interface is up, not even loopback");
  if (selected.empty())
    throw std::runtime_error("btl_tcp_if_include and btl_tcp_if_exclude leave none of" + names);
  return selected;
}

std::vector<SocketAddress> in_order_of_preference(std::span<const Address> theirs,
                                                  std::span<const Address> own, bool same_host) {
  std::vector<Address> usable;
  std::ranges::copy_if(theirs, std::back_inserter(usable), [=](const Address &address) {
    // Connecting to an address that this host has too would only reach this host.
    const auto is_same = [&address](const Address &mine) {
      return std::ranges::equal(mine.socket_address.bytes(), address.socket_address.bytes());
    };
    return same_host || (!address.loopback && std::ranges::none_of(own, is_same));
  });
  std::ranges::stable_sort(usable, {}, [own](const Address &address) {
    bool routed = true;
    std::uint32_t own_speed = 0;
    for (const Address &mine : own) {
      if (!mine.contains(address.socket_address)) continue;
      routed = false;
      own_speed = std::max(own_speed, mine.megabits_per_s);
    }
    const std::int64_t speed =
        routed ? address.megabits_per_s : std::min(address.megabits_per_s, own_speed);
    return std::tuple(!address.loopback, speed == 0, is_container_bridge(address), routed, -speed,
                      address.socket_address.family());
  });
  std::vector<SocketAddress> candidates(usable.size());
  std::ranges::transform(usable, candidates.begin(), &Address::socket_address);
  return candidates;
}

} // namespace weft::btl_tcp
