// The one connection with a peer, for both directions.
//
// Whatever the outbox holds has a keeper: polls write it while the program is in Weft, and after a
// millisecond without them the service thread takes over.
#pragma once

#include "dial.hpp"
#include "inbox.hpp"
#include "outbox.hpp"

#include <unordered_map>

namespace weft::btl_tcp {

class Switchboard;

class Link {
public:
  Link(Switchboard &board, weft_peer peer, std::vector<Endpoint> endpoints,
       std::size_t max_message);

  // These are as in weft_btl.
  void *reserve(std::size_t size);
  void commit(weft_handler_id handler, std::size_t size, unsigned flags);
  bool send(weft_handler_id handler, std::span<const std::byte> header,
            std::span<const std::byte> payload, unsigned flags);
  weft_key expose(std::span<const std::byte> region);
  void conceal(weft_key key) { exposed_.erase(key); }
  weft_result read(weft_copy &copy);

  // The peer has dialled this process, or has welcomed this one's call.
  void answer(Socket socket);
  void establish(Socket socket);

  // Receives and delivers for one turn. Returns whether anything happened.
  bool take_turn();
  bool has_frames() const { return inbox_.has_frame(); }

  // Dials, writes, and says "ready". Returns whether anything happened.
  bool attend();
  bool needs_attention() const {
    return (dial_ && dial_->wants_looks()) || !outbox_.empty() || (refused_ && connected_);
  }
  void flush();
  bool is_flushed() const { return !connected_ || (outbox_.empty() && socket_.has_sent_all()); }
  // The program will not poll for a while.
  void hand_to_service();

  // Reports the peer as lost if its host has stopped answering.
  void check_health();

  // Lets the kernel go on delivering what was sent, after the socket is closed.
  void close_gently();

  int fd() const { return socket_.fd(); }
  std::size_t max_message() const { return max_message_; }

  bool listed = false;     // Among the links that are attended to.
  std::uint64_t round = 0; // In which it last had a turn.

private:
  std::byte *room_for(std::size_t size);
  bool may_hold(unsigned flags);
  void keep_rest();
  void serve(const Inbox::Parcel &request);
  void on_event(std::uint32_t events);
  void on_neglect();
  void lose(const std::string &reason);

  Switchboard &board_;
  weft_peer peer_;
  std::vector<Endpoint> endpoints_;
  std::size_t max_message_;
  std::unique_ptr<Dial> dial_;
  Socket socket_;
  Watch watch_;
  std::string ends_; // In words, which a broken socket no longer tells.
  Inbox inbox_;
  Outbox outbox_;
  std::unordered_map<weft_key, std::span<const std::byte>> exposed_;
  weft_key last_key_ = 0;
  Timer<Link, &Link::on_neglect> neglect_{*this};
  std::int64_t last_send_ns_ = 0;
  bool connected_ = false, lost_ = false;
  bool refused_ = false;      // It owes a "ready".
  bool with_service_ = false; // The watch includes EPOLLOUT.
};

extern const Param<Duration> link_timeout;

} // namespace weft::btl_tcp
