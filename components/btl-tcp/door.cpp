#include "door.hpp"

#include "dial.hpp"

#include <weft/report.h>

#include <fmt/core.h>
#include <sys/epoll.h>

#include <stdexcept>

namespace weft::btl_tcp {
namespace {

constexpr int highest_port = 65535;
const Param<int> port_min{"port_min",
                          0,
                          "First port to listen on. Zero lets the kernel choose.",
                          {.maximum = highest_port, .aliases = "btl_tcp_port_min_v4"}};
const Param<int> port_range{
    "port_range",
    1024,
    "How many ports from port_min may be used. Each rank on a host needs one.",
    {.minimum = 1, .maximum = highest_port, .aliases = "btl_tcp_port_range_v4"}};

// On a busy host, every peer may be between its connect and its hello. One that strangers push out
// all the same dials again.
constexpr std::size_t most_strangers = 64;
std::size_t most_callers() { return most_strangers + weft_peer_count(); }

int last_port() { return *port_min == 0 ? 0 : std::min(*port_min + *port_range - 1, highest_port); }

Socket listen_in_range(Endpoint &endpoint) {
  for (int port = *port_min;; ++port) {
    endpoint.set_port(port);
    Socket socket = Socket::listen(endpoint);
    if (socket.error() != EADDRINUSE || port == last_port()) return socket;
  }
}

} // namespace

void Door::listen(std::span<const Address> addresses) {
  std::string failures;
  for (Address address : addresses) {
    Socket socket = listen_in_range(address.endpoint);
    if (socket.failed()) {
      failures += fmt::format("; {}: {}", address.endpoint.host(), socket.reason());
      continue;
    }
    weft_log("btl", 1, "tcp: listening on %s", address.endpoint.in_words().c_str());
    addresses_.push_back(address);
    Listener &listener = listeners_.emplace_back(Listener{*this, std::move(socket)});
    listener.watch = watch<&Listener::on_callers>(listener, listener.socket.fd(), EPOLLIN);
  }
  if (!listeners_.empty()) return;
  const std::string ports = fmt::format(" on ports {} to {} (btl_tcp_port_min, btl_tcp_port_range)",
                                        *port_min, last_port());
  throw std::runtime_error("cannot listen" + (*port_min != 0 ? ports : "") + failures);
}

void Door::Listener::on_callers(std::uint32_t /*events*/) {
  for (std::size_t count = 0; count < most_strangers; ++count) {
    Socket accepted = socket.accept();
    const bool starved = accepted.error() == EMFILE || accepted.error() == ENFILE;
    // The kernel says so even when nobody is waiting, which only the first accept can rule out.
    if (starved && count == 0 && door.callers_.empty()) fail_for_lack_of_descriptors();
    if (starved && count == 0) door.callers_.pop_front();
    if (accepted.failed()) return;

    if (door.callers_.size() == most_callers()) door.callers_.pop_front();
    Caller &caller = door.callers_.emplace_back(door, std::move(accepted));
    caller.place = std::prev(door.callers_.end());
    caller.watch = weft::watch<&Caller::on_bytes>(caller, caller.socket.fd(), EPOLLIN);
    caller.patience.start(*connect_timeout);
    caller.on_bytes(EPOLLIN);
  }
}

void Door::Caller::on_bytes(std::uint32_t /*events*/) {
  const bool whole = greeting.receive_from(socket);
  if (!whole && !socket.failed()) return;
  watch.reset();
  const weft_peer peer = whole ? greeting->sender() : WEFT_STRANGER;
  if (peer != WEFT_STRANGER && greeting->word == wire::Greeting::Word::hello)
    door.admit_(peer, std::move(socket));
  else if (whole)
    weft_log("btl", 1, "tcp: dropped a stranger, between %s", socket.in_words().c_str());
  drop();
}

void Door::Caller::drop() { door.callers_.erase(place); }

} // namespace weft::btl_tcp
