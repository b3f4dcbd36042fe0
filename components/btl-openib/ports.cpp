#include "ports.hpp"

#include <weft/adapters.h>
#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/report.h>

#include <ifaddrs.h>
#include <net/if.h>

#include <array>
#include <bit>
#include <cstring>

namespace weft::btl_openib {
namespace {

const Param<List> if_include{"if_include", "",
                             "Use only these devices or ports, as in mlx5_0 or mlx5_0:1."};
const Param<List> if_exclude{"if_exclude", "", "Do not use these devices or ports."};

std::string port_name(ibv_context *device, int port) {
  return ibv_get_device_name(device->device) + (':' + std::to_string(port));
}

bool names(const List &list, const std::string &port) {
  return std::any_of(list.begin(), list.end(), [&port](const std::string &item) {
    return port == item || port.starts_with(item + ':');
  });
}

// Returns why the port cannot be used, or null if it can. Fills in `port`.
const char *why_unusable(ibv_context *device, int number, ibv_port_attr &port) {
  ibv_device_attr attributes{};
  const std::string name = port_name(device, number);
  if (names(*if_exclude, name)) return "is excluded by btl_openib_if_exclude";
  if (!(*if_include).empty() && !names(*if_include, name)) return "is not in btl_openib_if_include";
  if (device->device->transport_type != IBV_TRANSPORT_IB) return "is neither InfiniBand nor RoCE";
  if (ibv_query_device(device, &attributes) != 0 || ibv_query_port(device, number, &port) != 0)
    return "cannot be queried";
  if (attributes.max_srq == 0) return "has no shared receive queues";
  return port.state == IBV_PORT_ACTIVE ? nullptr : "is not active";
}

// A port's width and speed are each coded as one bit, whose position gives the number of lanes or
// the speed of a lane.
std::uint16_t gigabits_per_s(const ibv_port_attr &port) {
  constexpr std::array<int, 9> lanes{1, 4, 8, 12, 2, 1, 1, 1, 1};
  constexpr std::array<int, 9> lane_speed{2, 4, 8, 10, 14, 25, 50, 100, 1};
  return lanes[std::countr_zero(port.active_width)] *
         lane_speed[std::countr_zero(port.active_speed)];
}

// Addresses that mean something only on this host, or on one link of it, are no use to peers.
bool is_routable(const ifaddrs &interface) {
  const sockaddr *address = interface.ifa_addr;
  if (address == nullptr || (interface.ifa_flags & IFF_LOOPBACK) != 0) return false;
  return address->sa_family == AF_INET ||
         (address->sa_family == AF_INET6 &&
          !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6 *>(address)->sin6_addr));
}

void set_preferences(std::vector<Port> &ports) {
  std::vector<const ibv_context *> devices;
  std::vector<std::string> folders;
  for (const Port &port : ports) {
    if (std::ranges::count(devices, port.listener->verbs) != 0) continue;
    devices.push_back(port.listener->verbs);
    folders.push_back(std::string(devices.back()->device->ibdev_path) + "/device");
  }
  const std::vector<std::uint32_t> places = order_adapters(folders);
  for (Port &port : ports)
    port.address.preference =
        places[std::ranges::find(devices, port.listener->verbs) - devices.begin()];
}

} // namespace

weft_result find_active_port() {
  int count = 0;
  const DeviceList devices(ibv_get_device_list(&count));
  if (!devices && errno != ENOSYS)
    return weft_because(WEFT_DECLINED, "RDMA devices cannot be listed: %m");
  if (!devices || count == 0) return weft_because(WEFT_DECLINED, "this host has no RDMA device");
  std::string reasons, ports;
  bool may_be_included = (*if_include).empty();
  const auto note = [&reasons](const std::string &reason) {
    reasons += (reasons.empty() ? "" : "; ") + reason;
  };
  for (ibv_device *listed : std::span(devices.get(), count)) {
    const DeviceContext device(ibv_open_device(listed));
    ibv_device_attr attributes{};
    if (const int error = device ? ibv_query_device(device.get(), &attributes) : errno) {
      note(std::string(ibv_get_device_name(listed)) + " cannot be opened: " + in_words(error));
      may_be_included = true; // Its ports are unknown.
    }
    for (int number = 1; number <= attributes.phys_port_cnt; ++number) {
      ibv_port_attr port{};
      const char *obstacle = why_unusable(device.get(), number, port);
      if (obstacle == nullptr) return WEFT_OK;
      const std::string name = port_name(device.get(), number);
      note(name + ' ' + obstacle);
      ports += (ports.empty() ? "" : ", ") + name;
      may_be_included |= names(*if_include, name);
    }
  }
  if (!may_be_included && !ports.empty())
    return weft_because(WEFT_FAILED, "btl_openib_if_include names none of %s", ports.c_str());
  return weft_because(WEFT_DECLINED, "%s", reasons.c_str());
}

// Binding to an address is how rdma_cm tells which port, if any, is behind it.
std::vector<Port> listen_on_ports(rdma_event_channel *events, std::uint32_t receive_size) {
  std::vector<Port> ports;
  ifaddrs *first = nullptr;
  if (getifaddrs(&first) != 0) return ports;
  const std::unique_ptr<ifaddrs, Deleter<freeifaddrs>> interfaces(first);
  for (const ifaddrs *interface = first; interface != nullptr; interface = interface->ifa_next) {
    rdma_cm_id *id = nullptr;
    if (!is_routable(*interface) || rdma_create_id(events, &id, nullptr, RDMA_PS_TCP) != 0)
      continue;
    CmId listener(id);
    ibv_port_attr port{};
    if (rdma_bind_addr(id, interface->ifa_addr) != 0 || id->verbs == nullptr ||
        why_unusable(id->verbs, id->port_num, port) != nullptr || rdma_listen(id, SOMAXCONN) != 0)
      continue;

    Address address{.max_transfer = port.max_msg_sz,
                    .receive_size = receive_size,
                    .gigabits_per_s = gigabits_per_s(port),
                    .link_layer = port.link_layer};
    std::memcpy(&address.socket, rdma_get_local_addr(id), sizeof address.socket);
    for (const std::uint8_t byte : bytes_of(*interface->ifa_netmask))
      address.prefix_bits += std::popcount(byte);
    port_name(id->verbs, id->port_num).copy(address.name, sizeof address.name - 1);
    weft_log("btl", 1, "openib: listening on %s, port %d", address.describe().c_str(),
             ntohs(rdma_get_src_port(id)));
    ports.push_back({std::move(listener), address});
  }
  set_preferences(ports);
  return ports;
}

} // namespace weft::btl_openib
