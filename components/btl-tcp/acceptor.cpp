#include "acceptor.hpp"

#include "connector.hpp"

#include <weft/btl.h>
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

// The limit on connections that await their hello. On a busy host every peer may be in that state
// at once. A peer whose connection is dropped to make room for strangers connects again.
constexpr std::size_t most_strangers = 64;
std::size_t most_pending() { return most_strangers + weft_peer_count(); }

int last_port() { return *port_min == 0 ? 0 : std::min(*port_min + *port_range - 1, highest_port); }

Socket listen_in_range(SocketAddress &socket_address) {
  for (int port = *port_min;; ++port) {
    socket_address.set_port(port);
    Socket socket = Socket::listen(socket_address);
    if (socket.error() != EADDRINUSE || port == last_port()) return socket;
  }
}

} // namespace

void Acceptor::listen(std::span<const Address> addresses) {
  std::string failures;
  for (Address address : addresses) {
    Socket socket = listen_in_range(address.socket_address);
    if (socket.failed()) {
      failures += fmt::format("; {}: {}", address.socket_address.host(), socket.reason());
      continue;
    }
    weft_log("btl", 1, "tcp: listening on %s", address.socket_address.in_words().c_str());
    addresses_.push_back(address);
    Listener &listener = listeners_.emplace_back(Listener{*this, std::move(socket)});
    listener.watch = watch<&Listener::on_connections>(listener, listener.socket.fd(), EPOLLIN);
  }
  if (!listeners_.empty()) return;
  const std::string ports = fmt::format(" on ports {} to {} (btl_tcp_port_min, btl_tcp_port_range)",
                                        *port_min, last_port());
  throw std::runtime_error("cannot listen" + (*port_min != 0 ? ports : "") + failures);
}

void Acceptor::Listener::on_connections(std::uint32_t /*events*/) {
  for (std::size_t count = 0; count < most_strangers; ++count) {
    Socket accepted = socket.accept();
    const bool starved = accepted.error() == EMFILE || accepted.error() == ENFILE;
    // The kernel reports a lack of descriptors even if no connection is waiting. Only at the first
    // accept is one known to be waiting.
    if (starved && count == 0 && acceptor.pending_.empty()) fail_for_lack_of_descriptors();
    if (starved && count == 0) acceptor.pending_.pop_front();
    if (accepted.failed()) return;

    if (acceptor.pending_.size() == most_pending()) acceptor.pending_.pop_front();
    PendingConnection &connection = acceptor.pending_.emplace_back(acceptor, std::move(accepted));
    connection.place = std::prev(acceptor.pending_.end());
    connection.watch =
        weft::watch<&PendingConnection::on_bytes>(connection, connection.socket.fd(), EPOLLIN);
    connection.deadline.start(*connect_timeout);
    send_whole(connection.socket,
               wire::Challenge{.rank = weft_self(), .nonce = connection.challenge});
  }
}

void Acceptor::PendingConnection::on_bytes(std::uint32_t /*events*/) {
  const bool whole = handshake.receive_from(socket);
  if (!whole && !socket.failed()) return;
  watch.reset();
  const weft_peer peer = whole ? handshake->sender(challenge) : WEFT_STRANGER;
  if (peer != WEFT_STRANGER && handshake->step == wire::Handshake::Step::hello)
    acceptor.admit_(peer, std::move(socket), *handshake);
  else if (peer != WEFT_STRANGER && handshake->step == wire::Handshake::Step::interrupt)
    weft_btl_interrupted();
  else if (whole)
    weft_log("btl", 1, "tcp: dropped a stranger, between %s", socket.in_words().c_str());
  drop();
}

void Acceptor::PendingConnection::drop() { acceptor.pending_.erase(place); }

} // namespace weft::btl_tcp
