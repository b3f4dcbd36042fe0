// The receiver's side of flow control: it counts the memory that unexpected messages hold, grants
// credit as they are matched, and shares out the budget for wider windows.
#pragma once

#include "directory.hpp"

namespace weft::pml {

inline Level unexpected_bytes{"unexpected_bytes",
                              "Memory that holds messages which wait for a receive."};

class Budget {
public:
  Budget(const Settings &settings, Directory &directory)
      : settings_(settings), directory_(directory), spare_bytes_(settings.budget) {}
  ~Budget() { unexpected_bytes -= held_bytes_; }
  Budget(const Budget &) = delete;
  Budget &operator=(const Budget &) = delete;

  // A message of this cost has met its receive as it arrived.
  void matched(Stream &stream, std::uint64_t cost) {
    if (stream.receive_window.match(cost)) [[unlikely]]
      widen_and_grant(stream, cost);
    release_credit(stream.peer, cost);
  }

  // A message has joined the stream's unexpected ones, or is leaving them.
  void hold(Stream &stream, UnexpectedMessage &message) {
    const std::uint64_t cost = message.cost();
    add_held(stream.peer, message.footprint());
    message.in_overdraft = stream.receive_window.held() - cost >= stream.receive_window.window();
    if (message.in_overdraft) [[unlikely]]
      release_credit(stream.peer, cost);
    else
      stream.peer.receive_window.hold(cost);
  }
  void release(Stream &stream, const UnexpectedMessage &message) {
    forget(stream.peer, message);
    if (stream.receive_window.match(message.cost())) [[unlikely]]
      grant_if_due(stream);
  }

  // The peer has run out of credit, as a credit request or a deferred message shows.
  static void note_shortage(Peer &peer) {
    if (!peer.receive_window.has_granted()) grant(peer);
  }

  // Follows `matched` or `release`, if the message was a request to send made for want of credit.
  void matched_deferred(Stream &stream);

  // The payload of a deferred message is about to be fetched ahead of its receive.
  void prefetch(Peer &peer, std::uint64_t size) {
    add_held(peer, size);
    peer.prefetched_bytes += size;
  }
  // How much of the stream's deferred payloads to fetch ahead of their receives.
  std::uint64_t room_to_prefetch(const Stream &stream) const;

  std::uint64_t held_bytes() const { return held_bytes_; }

  void on(Peer &from, const wire::CreditRequest &request);

  // Returns whether it has sent a grant.
  bool grant_if_due(Stream &stream);
  void send(Stream &stream, wire::Grant grant);

  // Takes back what a stream holds, before the stream is destroyed.
  void close(const Stream &stream);

  // The streams whose senders have asked for credit since their last grant.
  IntrusiveQueue<Stream, RequestingCredit> requesting;

private:
  static void release_credit(Peer &peer, std::uint64_t cost) {
    if (peer.receive_window.release(cost)) [[unlikely]]
      grant(peer);
  }
  static void grant(Peer &peer);
  void widen_and_grant(Stream &stream, std::uint64_t cost);

  void add_held(Peer &peer, std::uint64_t size) {
    held_bytes_ += size;
    unexpected_bytes += size;
    peer.held_bytes += size;
    peer.traffic.peak_unexpected_bytes = std::max(peer.traffic.peak_unexpected_bytes, held_bytes_);
  }
  void forget(Peer &peer, const UnexpectedMessage &message) {
    const std::uint64_t cost = message.cost(), size = message.footprint();
    held_bytes_ -= size;
    unexpected_bytes -= size;
    peer.held_bytes -= size;
    peer.prefetched_bytes -= size - cost;
    if (message.in_overdraft) return;
    peer.receive_window.unhold(cost);
    release_credit(peer, cost);
  }

  const Settings &settings_;
  Directory &directory_;
  std::uint64_t spare_bytes_;
  std::uint64_t held_bytes_ = 0;
};

} // namespace weft::pml
