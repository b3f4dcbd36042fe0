// Interrupts a peer. Its service thread watches no established connection, which might also be
// full, but it does accept new ones. So an interrupt is a connection that carries one handshake.
#pragma once

#include "call.hpp"

#include <sys/epoll.h>

#include <optional>

namespace weft::btl_tcp {

class Interrupt {
public:
  Interrupt(weft_peer peer, const SocketAddress &listener) : call_(std::in_place, peer, listener) {
    if (!call_->socket().failed())
      watch_ = watch<&Interrupt::on_bytes>(*this, call_->socket().fd(), EPOLLIN);
  }
  Interrupt(const Interrupt &) = delete;
  Interrupt &operator=(const Interrupt &) = delete;

  bool is_connecting() const { return watch_ != nullptr; }

private:
  void on_bytes(std::uint32_t /*events*/) {
    const Call::State state = call_->advance();
    if (state == Call::State::awaits_challenge) return;
    if (state == Call::State::challenged) call_->send({.step = wire::Handshake::Step::interrupt});
    watch_.reset();
    call_.reset();
  }

  std::optional<Call> call_;
  Watch watch_;
};

} // namespace weft::btl_tcp
