// Makes an outgoing connection: tries a peer's addresses until the peer itself answers on one. An
// attempt that is slow to be answered goes on, while the next address is tried beside it.
#pragma once

#include "socket.hpp"
#include "wire.hpp"

#include <weft/params.hpp>
#include <weft/progress.hpp>

#include <list>

namespace weft::btl_tcp {

extern const Param<Duration> connect_timeout;

class Connector {
public:
  // Receives the connection, on the service thread or from `poll`. It may destroy the Connector.
  using Connected = void (*)(weft_peer peer, Socket socket);

  Connector(weft_peer peer, std::span<const SocketAddress> candidates, Connected connected);
  ~Connector();
  Connector(const Connector &) = delete;
  Connector &operator=(const Connector &) = delete;

  // Whether a hello has been sent, which the peer may already have accepted.
  bool has_sent_hello() const;

  // Handles an answer that has arrived, without waiting for the service thread.
  void poll();
  // poll() costs a system call, so only a few connectors at a time are polled.
  bool is_polled() const { return is_polled_; }

private:
  struct Attempt {
    enum class State { untried, connecting, sent_hello, over };
    void on_event(std::uint32_t events);
    void begin();
    void end(std::string why);

    Connector &connector;
    SocketAddress socket_address;
    State state = State::untried;
    int tries = 0;
    std::string outcome = "no answer";
    Socket socket;
    Watch watch;
    PartialRead<wire::Handshake> answer;
  };

  void try_next();
  void time_out();
  void give_up(const std::string &when);

  weft_peer peer_;
  Connected connected_;
  std::list<Attempt> attempts_;
  bool is_polled_;
  bool crossed_ = false; // The peer is connecting too, and its connection is the one to keep.
  Timer<Connector, &Connector::try_next> stagger_{*this};
  Timer<Connector, &Connector::time_out> deadline_{*this};
};

} // namespace weft::btl_tcp
