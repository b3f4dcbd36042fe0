// The caller's side of a handshake, at one address. It never blocks.
#pragma once

#include "handshake.hpp"
#include "socket.hpp"

namespace weft::btl_tcp {

class Call {
public:
  enum class State { awaits_challenge, challenged, awaits_answer, answered, failed };

  Call(weft_peer peer, const SocketAddress &listener)
      : peer_(peer), socket_(Socket::connect(listener)) {}

  // Call this when the socket may be readable.
  State advance() {
    if (state_ == State::awaits_challenge && challenge_.receive_from(socket_))
      state_ =
          challenge_->version == wire::current_version && challenge_->rank == weft_peer_rank(peer_)
              ? State::challenged
              : State::failed;
    if (state_ == State::awaits_answer && answer_.receive_from(socket_))
      state_ = answer_->sender(nonce_) == peer_ ? State::answered : State::failed;
    return socket_.failed() ? State::failed : state_;
  }

  // Once challenged.
  void send(wire::Handshake hello) {
    hello.nonce = nonce_;
    hello.sign(peer_, challenge_->nonce);
    send_whole(socket_, hello);
    state_ = State::awaits_answer;
  }

  const wire::Handshake &answer() const { return *answer_; }
  Socket &socket() { return socket_; }

  // Once failed.
  std::string failure() const {
    return socket_.failed() ? socket_.reason() : "a stranger answered";
  }
  bool has_found_peer_absent() const {
    return !socket_.failed() || socket_.error() == ECONNREFUSED;
  }

private:
  weft_peer peer_;
  Socket socket_;
  State state_ = State::awaits_challenge;
  wire::Nonce nonce_ = wire::draw_nonce();
  PartialRead<wire::Challenge> challenge_;
  PartialRead<wire::Handshake> answer_;
};

} // namespace weft::btl_tcp
