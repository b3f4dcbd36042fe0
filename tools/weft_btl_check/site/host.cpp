#include "host.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/base/params/params.hpp"
#include "framework/status/words.hpp"

#include <weft/peers.h>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <filesystem>
#include <fstream>
#include <map>

namespace weft::btl_check::site {
namespace {

using std::filesystem::path;

std::string line_in(const path &file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

// Zero if there is none.
int number_in(const path &file) {
  int number = 0;
  std::ifstream(file) >> number;
  return std::max(number, 0);
}

std::vector<path> matches_of(const char *pattern) {
  glob_t found{};
  glob(pattern, 0, nullptr, &found);
  std::vector<path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string dotted(in_addr_t address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &address, text.data(), text.size());
}

void add_interfaces(Host &host) {
  ifaddrs *first = nullptr;
  getifaddrs(&first);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs *)> owner(first, freeifaddrs);
  for (const ifaddrs *each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET ||
        (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING)
      continue;
    const in_addr_t address = reinterpret_cast<sockaddr_in *>(each->ifa_addr)->sin_addr.s_addr;
    const in_addr_t mask = reinterpret_cast<sockaddr_in *>(each->ifa_netmask)->sin_addr.s_addr;
    const path folder = path("/sys/class/net") / each->ifa_name;
    host.interfaces.push_back({each->ifa_name, dotted(address),
                               fmt::format("{}/{}", dotted(address & mask), std::popcount(mask)),
                               number_in(folder / "mtu"), number_in(folder / "speed")});
  }
}

// Returns whether there is any.
bool add_rdma_ports(Host &host) {
  const std::vector<path> ports = matches_of("/sys/class/infiniband/*/ports/*");
  for (const path &port : ports) {
    const std::string state = line_in(port / "state"); // "4: ACTIVE"
    const path device = port.parent_path().parent_path();
    const std::string name = device.filename().string() + ':' + port.filename().string();
    host.facts.push_back(fmt::format("{}: {}, state {}, {}", name, line_in(port / "link_layer"),
                                     state, line_in(port / "rate")));
    host.has_active_rdma_port |= state.ends_with("ACTIVE");
    if (state.ends_with("INIT"))
      host.wrong_settings.push_back(
          fmt::format("{} has a link but is not active; start a subnet manager", name));
  }
  return !ports.empty();
}

// Only the hard limits count, since a transport that registers memory raises the soft limit to
// that.
void add_limits(Host &host, bool has_rdma) {
  rlimit locked{}, files{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  getrlimit(RLIMIT_NOFILE, &files);
  host.facts.push_back(fmt::format("open files: at most {}", files.rlim_max));
  if (locked.rlim_max == RLIM_INFINITY) {
    host.facts.emplace_back("locked memory: unlimited");
    return;
  }
  const std::string limit = status::size_in_words(locked.rlim_max);
  host.facts.push_back(fmt::format("locked memory: at most {}{}", limit,
                                   has_rdma ? "" : ", which matters only with an RDMA device"));
  // Some distributions set an eighth of the memory, which is ample.
  if (has_rdma && locked.rlim_max < weft_host_memory() / 16)
    host.wrong_settings.push_back(fmt::format(
        "locked memory is limited to {}; set memlock to unlimited in /etc/security/limits.conf, "
        "and LimitMEMLOCK=infinity for the service that starts jobs",
        limit));
}

// By default Linux answers for any of its addresses on any interface, so rdma_cm may take the
// wrong device.
void check_arp(Host &host) {
  const path settings = "/proc/sys/net/ipv4/conf";
  std::map<std::string, std::string> first_on_subnet;
  for (const Interface &interface : host.interfaces) {
    if (interface.name.find(':') != std::string::npos) continue; // An alias of another.
    const std::string &first =
        first_on_subnet.try_emplace(interface.subnet, interface.name).first->second;
    if (first != interface.name && number_in(settings / "all/arp_ignore") == 0 &&
        number_in(settings / interface.name / "arp_ignore") == 0)
      host.wrong_settings.push_back(fmt::format("{} and {} share a subnet, and answer for each "
                                                "other; set net.ipv4.conf.all.arp_ignore=2",
                                                first, interface.name));
  }
}

void check_single_copy(Host &host) {
  if (const int scope = number_in("/proc/sys/kernel/yama/ptrace_scope"); scope >= 2)
    host.wrong_settings.push_back(fmt::format(
        "kernel.yama.ptrace_scope is {}, so large messages within the host are copied twice; set "
        "it to 1",
        scope));
}

void add_weft(Host &host) {
  for (const auto &components : {loader::in_use("btl"), loader::passed_over("btl")})
    for (const loader::Component *component : components)
      if (!component->reason.empty())
        host.facts.push_back(fmt::format("btl {}: {}", component->name, component->reason));
  for (char **variable = environ; *variable != nullptr; ++variable)
    if (std::string_view(*variable).starts_with("FI_")) host.facts.emplace_back(*variable);
  for (const auto &[name, parameter] : params::parameters())
    if (name.starts_with("btl") && !parameter.origin.empty())
      host.facts.push_back(fmt::format("{} = {}, from {}", name,
                                       parameter.domain.format(parameter.value), parameter.origin));
}

} // namespace

Host inspect_host() {
  utsname system{};
  uname(&system);
  Host host{.name = weft_peer_hostname(weft_self())};
  host.facts.push_back(fmt::format("{} {} on {}, {}, {}", system.sysname, system.release,
                                   system.machine,
                                   status::counted(sysconf(_SC_NPROCESSORS_ONLN), "processor"),
                                   status::size_in_words(weft_host_memory())));
  add_interfaces(host);
  const bool has_rdma = add_rdma_ports(host);
  add_limits(host, has_rdma);
  if (has_rdma) check_arp(host);
  check_single_copy(host);
  add_weft(host);
  return host;
}

} // namespace weft::btl_check::site
