// The queue pair of one link, from the first try to connect until it has been closed. Each side
// proves who it is before the other sends or exposes anything.
//
//   pausing -> resolving -> requesting -> open -> draining -> disconnecting
//                            accepting -> open
//
// Nothing is sent before `open`, so an earlier failure only costs another try. To close, each side
// stops posting, lets its work requests complete, and sends a Fin. Whoever has sent and
// received one knows that all messages have arrived, so a later connection cannot overtake any.
#pragma once

#include "cm_channel.hpp"
#include "link.hpp"

#include <weft/params.hpp>

namespace weft::btl_openib {

class ConnectionPool;

class Connection final : CmSubscriber {
public:
  enum class State { pausing, resolving, requesting, accepting, open, draining, disconnecting };

  Connection(ConnectionPool &pool, Link &link) : pool_(pool), link_(link) {}

  Link &link() const { return link_; }
  State state() const { return state_; }
  bool is_dial() const { return state_ <= State::requesting; }

  void dial();
  // Takes the place of a dial, if there is one. May remove the connection from its pool.
  void accept(CmRequest request);
  // Call it only while the connection is open.
  void close();

  void on_device_event(const ibv_async_event &event);
  void end();

private:
  void enter(State state);
  void on_cm_event(const CmEvent &event) override;
  void on_timer();

  void request();
  bool make_queue_pair();
  rdma_conn_param parameters_with(const Handshake &handshake) const;
  void shorten_rnr_pause() const;
  void establish();
  void drop_id();

  void retry(const std::string &cause);
  void renew_deadline();
  void wait_for_room();
  void pause();
  void give_up(const std::string &cause);

  void drain();

  ConnectionPool &pool_;
  Link &link_;
  State state_ = State::pausing;
  CmId id_;
  QueuePair pair_;
  Handshake request_;
  std::string final_cause_; // Why the last try has failed, if there is to be no other.
  Duration pause_{}; // The timer's last delay, which grows while dialling and while draining.
  Timer<Connection, &Connection::on_timer> timer_{*this};
};

} // namespace weft::btl_openib
