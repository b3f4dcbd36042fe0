// All of a process's links, and the polling of them.
//
// A few connections are read directly, which is one system call less for each message than asking
// epoll first; they join an epoll set only while the process sleeps. More are all in one.
#pragma once

#include "door.hpp"
#include "link.hpp"

namespace weft::btl_tcp {

class Switchboard {
public:
  // Listens, and publishes where. There is one at a time. Throws std::runtime_error.
  explicit Switchboard(std::uint32_t max_message);
  ~Switchboard();
  Switchboard(const Switchboard &) = delete;
  Switchboard &operator=(const Switchboard &) = delete;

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
  static void on_connected(weft_peer peer, Socket socket);
  void add_connection(Link &link);
  void remove_connection(Link &link);
  void attend_to(Link &link) {
    if (!std::exchange(link.listed, true)) attended_.push_back(&link);
  }
  // Flushes held messages at the program's next wait or test.
  void flush_soon();

  Splicer splicer;

private:
  static constexpr std::size_t most_read_directly = 2;

  static void on_called(weft_peer peer, Socket socket);
  void publish_addresses() const;
  void enrol(Link &link) const;
  void choose_turns();
  bool attend_links();
  void check_health();

  std::uint32_t max_message_;
  std::vector<Address> host_addresses_;
  Descriptor epoll_;
  std::unordered_map<weft_peer, Link> links_;
  std::vector<Link *> direct_;   // All connections, unless `many_`.
  std::vector<Link *> turns_;    // Of this round; between rounds, those that hold frames.
  std::vector<Link *> attended_; // See Link::needs_attention.
  std::uint64_t round_ = 0;
  bool many_ = false, armed_ = false;
  Timer<Switchboard, &Switchboard::check_health> health_{*this};
  Door door_;
};

} // namespace weft::btl_tcp
