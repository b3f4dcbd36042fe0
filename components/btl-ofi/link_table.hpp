// All links, and how the provider is kept going.
//
// A provider does nothing unless its completions are read: it does not even accept a connection. So
// while the program does not poll, the service thread reads them. It delivers nothing. It learns of
// work from the provider's descriptor, or else from a timer.
#pragma once

#include "link.hpp"

#include <weft/progress.hpp>

namespace weft::btl_ofi {

class LinkTable {
public:
  LinkTable(Info provider, std::size_t max_message, int receive_buffers, int send_buffers);
  ~LinkTable();
  LinkTable(const LinkTable &) = delete;
  LinkTable &operator=(const LinkTable &) = delete;

  // Null, with weft_because(), if the provider does not reach the peer.
  Link *link_to(weft_peer peer);
  // Call this after anything that may have given the link work.
  void activate(Link &link);

  // These are as in weft_btl.
  bool poll();
  void arm();
  void disarm() { --sleepers_; }
  void forget(weft_peer guest);
  bool is_flushed();

private:
  void note_lost_message(int error);
  void fail_for_lost_message();
  // Each returns whether anything happened. `round` is as for Link::take().
  bool progress(std::uint64_t round);
  bool read_completions(std::uint64_t round);
  void complete(const Endpoint::Completion &completion, std::uint64_t round);
  void take(std::span<const std::byte> packet, std::uint64_t round);

  void on_event(std::uint32_t /*events*/) { serve(); }
  void serve();
  void await_work();

  Endpoint endpoint_;
  std::string provider_name_;
  std::unordered_map<weft_peer, Link> links_;
  std::unordered_map<std::uint64_t, Link *> links_by_key_;
  std::vector<Link *> active_;
  std::uint64_t round_ = 0, round_at_last_look_ = 0;

  Watch watch_;
  Timer<LinkTable, &LinkTable::serve> timer_{*this};
  std::chrono::nanoseconds pause_{};
  int sleepers_ = 0;
  bool has_had_guests_ = false;
  int loss_ = 0; // The error of a message that was lost.
  Timer<LinkTable, &LinkTable::fail_for_lost_message> loss_timer_{*this};
};

} // namespace weft::btl_ofi
