// Makes an outgoing connection: calls a peer's addresses, round after round, until the peer itself
// answers on one. An address that is slow to answer stays called while the next is tried beside it.
#pragma once

#include "call.hpp"

#include <weft/params.hpp>
#include <weft/progress.hpp>

#include <list>
#include <optional>

namespace weft::btl_tcp {

extern const Param<Duration> connect_timeout;

class Connector {
public:
  // Called on the service thread, or from `poll`. The last two may destroy the Connector.
  class Client {
  public:
    virtual wire::Handshake next_hello() = 0;
    virtual bool has_worked(const SocketAddress &address) const = 0;
    virtual void on_answer(Socket socket, const wire::Handshake &answer) = 0;
    // `tried` lists each address, and its outcome.
    virtual void on_no_answer(bool peer_has_ended, const std::string &tried) = 0;

  protected:
    ~Client() = default;
  };

  // The first round begins after `delay`.
  Connector(Client &client, weft_peer peer, std::span<const SocketAddress> candidates,
            Duration delay, Duration timeout);
  ~Connector();
  Connector(const Connector &) = delete;
  Connector &operator=(const Connector &) = delete;

  // Handles what has arrived, without waiting for the service thread.
  void poll();
  // poll() costs a system call, so only a few connectors at a time are polled.
  bool is_polled() const { return is_polled_; }

private:
  struct Attempt {
    void on_bytes(std::uint32_t /*events*/) { connector.advance(*this); }
    void hang_up();

    Connector &connector;
    SocketAddress address;
    std::string outcome = "no answer";
    std::int64_t absent_since_ns = 0; // When calls began to be refused, or zero.
    std::optional<Call> call;
    Watch watch;
  };

  void begin_round();
  void call_next();
  void on_slow_answer();
  void advance(Attempt &attempt);
  void fail(Attempt &attempt);
  void end_round();
  bool has_peer_ended(const Attempt &refused) const;
  void note_connections();
  void set_deadline();
  void time_out();
  void give_up(bool peer_has_ended);

  Client &client_;
  weft_peer peer_;
  std::list<Attempt> attempts_;
  std::list<Attempt>::iterator next_; // The first that this round has yet to call.
  bool is_polled_;
  // Both grow from round to round.
  Duration round_length_ = std::chrono::seconds(2), pause_ = std::chrono::milliseconds(10);
  Duration timeout_;
  std::int64_t deadline_ns_ = 0;
  bool has_waited_longer_ = false;
  bool host_has_answered_ = false; // Since the deadline was set, a kernel has accepted a call.
  Timer<Connector, &Connector::begin_round> next_round_{*this};
  Timer<Connector, &Connector::on_slow_answer> stagger_{*this};
  Timer<Connector, &Connector::time_out> deadline_{*this};
};

} // namespace weft::btl_tcp
