// The one connection with a peer, for both directions. If it breaks, both sides call each other,
// and go on from where it stopped.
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

class Link final : Connector::Client {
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
  void conceal(weft_key key);
  weft_result read(weft_copy &copy);
  void interrupt();

  // Takes a connection that the peer has made, and may reject it.
  void answer(Socket socket, const wire::Handshake &hello);

  // Receives and delivers for one turn. Returns whether anything happened.
  bool take_turn();
  bool has_frames() const { return reader_.has_frame() || connection_.has_salvaged_bytes(); }

  // Goes on connecting or writing, and calls weft_btl_ready() when there is room again. Returns
  // whether anything happened.
  bool progress();
  bool needs_progress() const {
    return (connector_ && connector_->is_polled()) || has_work_for_socket();
  }
  void flush();
  // Begins to make the connection, unless that has begun already.
  void connect();

  bool is_flushed() const {
    if (!connected_) return lost_ || ends_.empty();
    return writer_.empty() && connection_.socket().has_sent_all();
  }
  // Leaves the writing to the service thread, since the program will not poll for a while.
  void hand_to_service();

  // Breaks the connection off if the peer's host has stopped answering. Returns whether bytes are
  // still unacknowledged; without any, the kernel's keep-alive watches the link.
  bool check_health();
  // Whether another address is worth trying as soon as `failover_delay` after the last answer.
  bool has_other_addresses() const { return candidates_.size() > 1 && !weft_peer_is_local(peer_); }
  static constexpr std::chrono::seconds failover_delay{3};

  // Call this before closing the socket, so that the kernel goes on delivering what was sent.
  void discard_unread();

  int fd() const { return connection_.socket().fd(); }
  std::size_t max_message() const { return max_message_; }

  bool is_active = false;  // The link is among those that each poll serves.
  std::uint64_t round = 0; // The round of polling in which the link last had a turn.

private:
  // How long unwritten bytes wait for the program's polls. A full socket needs time to drain
  // anyway, and a timer beyond the kernel's next tick is much cheaper to set.
  static constexpr std::chrono::milliseconds held_flush_delay{1}, full_socket_flush_delay{5};

  Socket &socket() { return connection_.socket(); }
  bool accepts_messages() const;
  bool has_work_for_socket() const {
    return connected_ && (!writer_.empty() || (refused_ && accepts_messages()));
  }
  void send_through(weft_handler_id handler, std::span<const std::byte> header,
                    std::span<const std::byte> payload, unsigned flags);
  weft_key key_of_lead(std::span<const std::byte> bytes) const;
  std::byte *room_for(std::size_t size);
  bool may_hold(unsigned flags);
  bool is_in_burst() const;
  bool joins_burst(std::size_t size) const;
  void note_long_message();
  void schedule_unwritten(std::chrono::nanoseconds timeout = full_socket_flush_delay);
  bool deliver_frames();
  void serve(const FrameReader::Received &request);
  void acknowledge();
  void on_no_poll();
  [[noreturn]] void fail_as_malformed() const;

  // In link_healing.cpp.
  void dial(Duration delay, Duration timeout);
  wire::Handshake next_hello() override;
  bool has_worked(const SocketAddress &address) const override {
    return address.host() == working_host_;
  }
  void on_answer(Socket socket, const wire::Handshake &answer) override;
  void on_no_answer(bool peer_has_ended, const std::string &tried) override;
  void establish(Socket made, std::uint64_t peer_has_received);
  void on_event(std::uint32_t events);
  // `silence` is how long the peer's host has not answered.
  void break_off(Duration silence = {});
  void disconnect();

  LinkTable &table_;
  weft_peer peer_;
  std::vector<SocketAddress> candidates_;
  std::size_t max_message_;
  std::unique_ptr<Connector> connector_;
  std::optional<Interrupt> interrupt_;
  Connection connection_;
  Watch watch_;
  // Both addresses, which a broken socket no longer tells. Empty until connected.
  std::string ends_;
  std::string working_host_; // The peer's address in the last connection.
  std::string cause_of_break_;
  std::uint64_t serial_ = 0; // The highest of any hello between the two.
  FrameReader reader_;
  FrameWriter writer_;
  std::unordered_map<weft_key, std::span<const std::byte>> exposed_;
  weft_key last_key_ = 0;
  Timer<Link, &Link::on_no_poll> handover_timer_{*this};
  std::int64_t last_send_ns_ = 0;
  unsigned held_messages_ = 0; // Those that wait to be merged with the next.
  unsigned burst_length_ = 0;  // In long messages that have left at once.
  // Long messages between which the program has not waited, and the round of the last.
  std::uint64_t stream_length_ = 0, stream_round_ = 0;
  unsigned header_flags_ = 0; // Of a pipeline's header, until its fragment is sent.
  bool connected_ = false, lost_ = false;
  bool refused_ = false;      // The link owes a weft_btl_ready().
  bool has_written_ = false;  // Since its health was last found good.
  bool with_service_ = false; // The watch includes EPOLLOUT.
};

extern const Param<Duration> link_timeout;

} // namespace weft::btl_tcp
