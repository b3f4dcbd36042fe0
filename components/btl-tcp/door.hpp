// Listens, and hands on the connections of those who prove to be peers.
// Strangers cost a bounded number of descriptors, and nothing that they send is believed.
#pragma once

#include "socket.hpp"
#include "wire.hpp"

#include <weft/service.hpp>

#include <list>

namespace weft::btl_tcp {

class Door {
public:
  using Admit = void (*)(weft_peer peer, Socket socket);

  Door(std::span<const Address> addresses, Admit admit) : admit_(admit) { listen(addresses); }

  // Listens on those of `addresses` that it can, besides any earlier ones. Throws
  // std::runtime_error if it then listens nowhere.
  void listen(std::span<const Address> addresses);

  // With their ports.
  std::span<const Address> addresses() const { return addresses_; }

private:
  struct Listener {
    void on_callers(std::uint32_t events);

    Door &door;
    Socket socket;
    Watch watch;
  };

  struct Caller {
    Caller(Door &door, Socket socket) : door(door), socket(std::move(socket)) {}
    void on_bytes(std::uint32_t events);
    void drop();

    Door &door;
    Socket socket;
    Watch watch;
    Awaited<wire::Greeting> greeting;
    Timer<Caller, &Caller::drop> patience{*this};
    std::list<Caller>::iterator place; // Among the door's callers.
  };

  Admit admit_;
  std::vector<Address> addresses_;
  std::list<Listener> listeners_;
  std::list<Caller> callers_; // Oldest first.
};

} // namespace weft::btl_tcp
