// The one connection with a peer, for both directions.
//
// Bytes that the socket could not take yet are always written in the end: by polls while the
// program is in Weft, and by the service thread after a few milliseconds without a poll.
#pragma once

#include "connector.hpp"
#include "frame_reader.hpp"
#include "frame_writer.hpp"
#include "interrupt.hpp"

#include <optional>
#include <unordered_map>

namespace weft::btl_tcp {

class LinkTable;

class Link {
public:
  Link(LinkTable &table, weft_peer peer, std::vector<SocketAddress> candidates,
       std::size_t max_message);

  // These are as in weft_btl.
  void *reserve(std::size_t size);
  void commit(weft_handler_id handler, std::size_t size, unsigned flags);
  bool send(weft_handler_id handler, std::span<const std::byte> header,
            std::span<const std::byte> payload, unsigned flags);
  weft_pipeline plan_pipeline(const void *data, std::size_t size);
  weft_key expose(std::span<const std::byte> region);
  void conceal(weft_key key) { exposed_.erase(key); }
  weft_result read(weft_copy &copy);
  void interrupt();

  // `answer` takes a connection that the peer has made, and may reject it. `establish` takes the
  // connection on which both ends have agreed.
  void answer(Socket socket);
  void establish(Socket socket);

  // Receives and delivers for one turn. Returns whether anything happened.
  bool take_turn();
  bool has_frames() const { return reader_.has_frame(); }

  // Goes on connecting or writing, and calls weft_btl_ready() when there is room again. Returns
  // whether anything happened.
  bool progress();
  bool needs_progress() const {
    return (connector_ && connector_->is_polled()) || !writer_.empty() || (refused_ && connected_);
  }
  void flush();
  bool is_flushed() const { return !connected_ || (writer_.empty() && socket_.has_sent_all()); }
  // Leaves the writing to the service thread, since the program will not poll for a while.
  void hand_to_service();

  // Reports the peer as lost if its host has stopped answering. Returns whether bytes are still
  // unacknowledged; without any, the kernel's keep-alive watches the link.
  bool check_health();

  // Call this before closing the socket, so that the kernel goes on delivering what was sent.
  void discard_unread();

  int fd() const { return socket_.fd(); }
  std::size_t max_message() const { return max_message_; }

  bool is_active = false;  // The link is among those that each poll serves.
  std::uint64_t round = 0; // The round of polling in which the link last had a turn.

private:
  // How long unwritten bytes wait for the program's polls. A full socket needs time to drain
  // anyway, and a timer beyond the kernel's next tick is much cheaper to set.
  static constexpr std::chrono::milliseconds patience_with_held{1}, patience_with_full_socket{5};

  std::byte *room_for(std::size_t size);
  bool may_hold(unsigned flags);
  void schedule_unwritten(std::chrono::nanoseconds patience = patience_with_full_socket);
  bool deliver_frames();
  void serve(const FrameReader::Received &request);
  void on_event(std::uint32_t events);
  void on_no_poll();
  void lose(const std::string &reason);

  LinkTable &table_;
  weft_peer peer_;
  std::vector<SocketAddress> candidates_;
  std::size_t max_message_;
  std::unique_ptr<Connector> connector_;
  std::optional<Interrupt> interrupt_;
  Socket socket_;
  Watch watch_;
  std::string ends_; // Both addresses, which a broken socket no longer tells.
  FrameReader reader_;
  FrameWriter writer_;
  std::unordered_map<weft_key, std::span<const std::byte>> exposed_;
  weft_key last_key_ = 0;
  Timer<Link, &Link::on_no_poll> handover_timer_{*this};
  std::int64_t last_send_ns_ = 0;
  bool connected_ = false, lost_ = false;
  bool refused_ = false; // The link owes a weft_btl_ready().
  bool fragment_follows_ = false;
  bool with_service_ = false; // The watch includes EPOLLOUT.
};

extern const Param<Duration> link_timeout;

} // namespace weft::btl_tcp
