// Accepts incoming connections, and passes on those whose caller proves to be a peer. Any other
// connection is a stranger: strangers cost a bounded number of descriptors, and nothing that they
// send is believed.
#pragma once

#include "handshake.hpp"
#include "socket.hpp"

#include <weft/progress.hpp>

#include <list>

namespace weft::btl_tcp {

class Acceptor {
public:
  using Admit = void (*)(weft_peer peer, Socket socket, const wire::Handshake &hello);

  Acceptor(std::span<const Address> addresses, Admit admit) : admit_(admit) { listen(addresses); }

  // Listens on those of `addresses` that it can, besides any earlier ones. Throws
  // std::runtime_error if it then listens nowhere.
  void listen(std::span<const Address> addresses);

  // The addresses on which it listens, with their ports.
  std::span<const Address> addresses() const { return addresses_; }

private:
  struct Listener {
    void on_connections(std::uint32_t events);

    Acceptor &acceptor;
    Socket socket;
    Watch watch;
  };

  struct PendingConnection {
    PendingConnection(Acceptor &acceptor, Socket socket)
        : acceptor(acceptor), socket(std::move(socket)) {}
    void on_bytes(std::uint32_t events);
    void drop();

    Acceptor &acceptor;
    Socket socket;
    Watch watch;
    wire::Nonce challenge = wire::draw_nonce();
    PartialRead<wire::Handshake> handshake;
    Timer<PendingConnection, &PendingConnection::drop> deadline{*this};
    std::list<PendingConnection>::iterator place; // In the acceptor's list of pending connections.
  };

  Admit admit_;
  std::vector<Address> addresses_;
  std::list<Listener> listeners_;
  std::list<PendingConnection> pending_; // Oldest first.
};

} // namespace weft::btl_tcp
