// Tries a peer's addresses until the peer itself answers on one. An address that is slow to answer
// is not given up, but the next is tried beside it.
#pragma once

#include "socket.hpp"
#include "wire.hpp"

#include <weft/params.hpp>
#include <weft/service.hpp>

#include <list>

namespace weft::btl_tcp {

extern const Param<Duration> connect_timeout;

class Dial {
public:
  // Gets the connection, on the service thread or from `look`, and may destroy the Dial.
  using Connected = void (*)(weft_peer peer, Socket socket);

  Dial(weft_peer peer, std::span<const Endpoint> endpoints, Connected connected);
  ~Dial();
  Dial(const Dial &) = delete;
  Dial &operator=(const Dial &) = delete;

  // Whether the peer may have had this process's hello, and welcomed it.
  bool has_greeted() const;

  // Handles an answer that has arrived, without waiting for the service thread.
  void look();
  // Looking costs every poll a system call, so only a few dials at a time are worth it.
  bool wants_looks() const { return wants_looks_; }

private:
  struct Attempt {
    enum class State { untried, connecting, greeted, over };
    void on_event(std::uint32_t events);
    void begin();
    void end(std::string why);

    Dial &dial;
    Endpoint endpoint;
    State state = State::untried;
    int tries = 0;
    std::string outcome = "no answer";
    Socket socket;
    Watch watch;
    Awaited<wire::Greeting> answer;
  };

  void try_next();
  void time_out();
  void give_up(const std::string &when);

  weft_peer peer_;
  Connected connected_;
  std::list<Attempt> attempts_;
  bool wants_looks_;
  bool crossed_ = false; // The peer is dialling too, and its connection is the one to keep.
  Timer<Dial, &Dial::try_next> stagger_{*this};
  Timer<Dial, &Dial::time_out> deadline_{*this};
};

} // namespace weft::btl_tcp
