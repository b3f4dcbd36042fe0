// Interrupts a peer. Its service thread watches no established connection, which might also be
// full, but it does accept new ones. So an interrupt is a connection that carries one handshake.
#pragma once

#include "socket.hpp"
#include "wire.hpp"

#include <sys/epoll.h>

namespace weft::btl_tcp {

class Interrupt {
public:
  Interrupt(weft_peer peer, const SocketAddress &listener)
      : peer_(peer), socket_(Socket::connect(listener)) {
    if (!socket_.failed()) watch_ = watch<&Interrupt::on_connected>(*this, socket_.fd(), EPOLLOUT);
  }
  Interrupt(const Interrupt &) = delete;
  Interrupt &operator=(const Interrupt &) = delete;

  bool is_connecting() const { return watch_ != nullptr; }

private:
  void on_connected(std::uint32_t /*events*/) {
    send_whole(socket_, wire::Handshake::to_peer(peer_, wire::Handshake::Step::interrupt));
    watch_.reset();
    socket_ = {};
  }

  weft_peer peer_;
  Socket socket_;
  Watch watch_;
};

} // namespace weft::btl_tcp
