// All of a process's links, and the polling of them.
//
// One or two connections are read directly, which saves a call of epoll_wait for each message; they
// join the epoll set only while the process sleeps. With more connections, all stay in the epoll
// set.
#pragma once

#include "acceptor.hpp"
#include "link.hpp"

namespace weft::btl_tcp {

class LinkTable {
public:
  // Listens, and publishes the addresses. Only one table exists at a time. Throws
  // std::runtime_error.
  explicit LinkTable(std::uint32_t max_message);
  ~LinkTable();
  LinkTable(const LinkTable &) = delete;
  LinkTable &operator=(const LinkTable &) = delete;

  // Null, with weft_last_error(), if the peer cannot be reached.
  Link *link_to(weft_peer peer);

  // These are as in weft_btl.
  bool poll();
  void arm();
  void disarm();
  void forget(weft_peer guest);
  void face_other_hosts();
  bool is_flushed() const;

  // For links.
  void add_connection(Link &link);
  void remove_connection(Link &link);
  // For a link that has bytes to deliver, though no socket shows it.
  void give_turn(Link &link) {
    if (std::ranges::count(turns_, &link) == 0) turns_.push_back(&link);
  }
  void activate(Link &link) {
    if (!std::exchange(link.is_active, true)) active_.push_back(&link);
  }
  // Bytes have been written, so see to it that they are acknowledged in the end.
  void watch_health() {
    if (!health_.running()) health_.start(health_interval_);
  }
  // Flushes held messages at the program's next wait or test.
  void flush_soon();

  // How often this transport has been polled.
  std::uint64_t round() const { return round_; }

  Splicer splicer;
  SentLog::Spares spare_chunks;

private:
  static constexpr std::size_t most_read_directly = 2;

  static void on_accepted(weft_peer peer, Socket socket, const wire::Handshake &hello);
  void publish_addresses() const;
  void add_to_epoll(Link &link) const;
  void choose_turns();
  bool progress_links();
  void check_health();

  std::uint32_t max_message_;
  std::vector<Address> host_addresses_;
  Descriptor epoll_;
  std::unordered_map<weft_peer, Link> links_;
  std::vector<Link *> direct_; // All connections, unless `many_`.
  // Links with a turn in this round; afterwards, those with frames left.
  std::vector<Link *> turns_;
  std::vector<Link *> active_; // See Link::needs_progress.
  std::uint64_t round_ = 0;
  bool many_ = false, armed_ = false;
  Duration health_interval_ = *link_timeout / 4;
  Timer<LinkTable, &LinkTable::check_health> health_{*this};
  Acceptor acceptor_;
};

} // namespace weft::btl_tcp
