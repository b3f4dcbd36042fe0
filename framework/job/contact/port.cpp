#include "framework/job/contact/port.hpp"

#include "framework/base/report/report.hpp"
#include "framework/job/contact/conversation.hpp"
#include "framework/job/secrets.hpp"

#include <weft/params.hpp>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace weft::contact {
namespace {

constexpr std::size_t most_unverified = 64;

Counter refusals{"mpi_port_refusals",
                 "Callers on this process's ports that did not know the token."};

void set(const Descriptor &socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

bool has_ipv6() { return static_cast<bool>(Descriptor(socket(AF_INET6, SOCK_STREAM, 0))); }

// IPv4 first, since a port's name may not have room for all.
std::vector<std::string> host_addresses() {
  ifaddrs *first = nullptr;
  if (getifaddrs(&first) != 0)
    throw std::runtime_error("cannot list the interfaces: " + report::system_error());
  std::vector<std::string> hosts;
  for (const int family : {AF_INET, AF_INET6})
    for (const ifaddrs *entry = first; entry != nullptr; entry = entry->ifa_next) {
      std::array<char, NI_MAXHOST> host{};
      if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != family ||
          (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
        continue;
      getnameinfo(entry->ifa_addr, sizeof(sockaddr_in6), host.data(), host.size(), nullptr, 0,
                  NI_NUMERICHOST);
      // A link-local address needs an interface's name, and so means nothing on another host.
      if (SocketAddress::of(host.data(), 0)) hosts.emplace_back(host.data());
    }
  freeifaddrs(first);
  if (hosts.empty()) hosts.emplace_back("127.0.0.1");
  return hosts;
}

bool has_hung_up(const Descriptor &socket) {
  char byte = 0;
  return recv(socket.get(), &byte, 1, MSG_PEEK) == 0;
}

} // namespace

Port::Port() { listen_at(name_.local_address()); }

// Returns the TCP port, if the address is of that sort.
int Port::listen_at(const SocketAddress &address) {
  Descriptor listener(
      socket(address.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (listener && address.get()->sa_family != AF_UNIX) {
    set(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    set(listener, SOL_SOCKET, SO_KEEPALIVE, 1);
    set(listener, IPPROTO_TCP, TCP_NODELAY, 1);
    set(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  }
  if (!listener || bind(listener.get(), address.get(), address.size) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    throw std::runtime_error("cannot open a port: " + report::system_error());

  sockaddr_in6 bound{}; // The port has the same place in both families.
  socklen_t size = sizeof bound;
  getsockname(listener.get(), reinterpret_cast<sockaddr *>(&bound), &size);
  PortSocket &added = listeners_.emplace_back(PortSocket{*this, std::move(listener)});
  added.watch = watch<&PortSocket::on_callers>(added, added.socket.get(), EPOLLIN);
  return ntohs(bound.sin6_port);
}

void Port::open_to_network(const std::string &address, int tcp_port) {
  const std::string host = !address.empty() ? address : has_ipv6() ? "::" : "0.0.0.0";
  const auto parsed = SocketAddress::of(host, tcp_port);
  if (!parsed) throw std::runtime_error(fmt::format("\"{}\" is no numeric IP address", address));
  name_.tcp_port = listen_at(*parsed);
  name_.hosts = host == "::" || host == "0.0.0.0" ? host_addresses() : std::vector{host};
}

void Port::PortSocket::on_callers(std::uint32_t /*events*/) {
  std::list<UnverifiedCaller> &unverified = port.unverified_;
  for (std::size_t count = 0; count < most_unverified; ++count) {
    Descriptor accepted(accept4(socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    // Out of descriptors, drop the oldest unverified caller. The kernel reports this error even
    // when nobody is waiting, and only the first accept is sure to have a caller.
    if (!accepted && (errno == EMFILE || errno == ENFILE) && count == 0) {
      if (unverified.empty()) report::checked(-1, "accept a caller on a port");
      unverified.pop_front();
    }
    if (!accepted) return;
    if (unverified.size() == most_unverified) unverified.pop_front();
    UnverifiedCaller &caller = unverified.emplace_back(UnverifiedCaller{port, std::move(accepted)});
    caller.watch = weft::watch<&UnverifiedCaller::on_bytes>(caller, caller.socket.get(), EPOLLIN);
    send(caller.socket.get(), caller.challenge.data(), caller.challenge.size(), MSG_NOSIGNAL);
  }
}

void Port::UnverifiedCaller::on_bytes(std::uint32_t /*events*/) {
  std::array<char, PortName::challenge_size + PortName::proof_size> bytes{};
  const ssize_t count = recv(socket.get(), bytes.data(), bytes.size() - received.size(), 0);
  if (count < 0 && errno == EAGAIN) return;
  received.append(bytes.data(), std::max<ssize_t>(count, 0));
  if (count > 0 && received.size() < bytes.size()) return;
  watch.reset();
  std::erase_if(port.waiting_, [](const VerifiedCaller &each) { return has_hung_up(each.socket); });
  const auto proof = [this](PortName::Prover prover) {
    return port.name_.proof(prover, challenge + received.substr(0, PortName::challenge_size));
  };
  if (count > 0 &&
      job::is_same_secret(&received[PortName::challenge_size],
                          proof(PortName::Prover::caller).data(), PortName::proof_size))
    port.waiting_.push_back({std::move(socket), proof(PortName::Prover::owner)});
  else if (count > 0)
    refusals += 1;
  port.unverified_.remove_if([gone = this](const UnverifiedCaller &each) { return &each == gone; });
}

std::optional<Port::Caller> Port::accept(std::int64_t deadline_ns) {
  constexpr std::int64_t patience_ns = 30'000'000'000;
  while (await_condition([this] { return !waiting_.empty() || listeners_.empty(); }, deadline_ns) &&
         !waiting_.empty()) {
    Caller caller{std::move(waiting_.front().socket)};
    send(caller.socket.get(), waiting_.front().owners_proof.data(), PortName::proof_size,
         MSG_NOSIGNAL);
    waiting_.pop_front();
    try {
      caller.first_message = Conversation(caller.socket.get()).receive(weft_now() + patience_ns);
      return caller;
    } catch (const std::runtime_error &) {
      continue; // The caller has given up, or has also connected by another address.
    }
  }
  return std::nullopt;
}

void Port::close() {
  listeners_.clear();
  unverified_.clear();
  waiting_.clear();
}

} // namespace weft::contact
