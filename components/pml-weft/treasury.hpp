// The receiver's books: what it holds for whom, and the credit that goes back as it is matched.
#pragma once

#include "directory.hpp"

namespace weft::pml {

inline Level unexpected_bytes{"unexpected_bytes",
                              "Memory that holds messages which wait for a receive."};

class Treasury {
public:
  Treasury(const Settings &settings, Directory &directory)
      : settings_(settings), directory_(directory), budget_(settings.budget) {}
  ~Treasury() { unexpected_bytes -= held_bytes_; }
  Treasury(const Treasury &) = delete;
  Treasury &operator=(const Treasury &) = delete;

  // A message of this cost has met its receive as it arrived.
  void matched(Stream &stream, std::uint64_t cost) {
    if (stream.account.match(cost)) [[unlikely]]
      grant_if_due(stream);
    release_credit(stream.channel, cost);
  }

  // A message has joined the stream's unexpected ones, or is leaving them.
  void hold(Stream &stream, Message &message) {
    const std::uint64_t cost = message.cost();
    add_held(stream.channel, message.footprint());
    message.on_loan = stream.account.held() - cost >= stream.account.window();
    if (message.on_loan) [[unlikely]]
      release_credit(stream.channel, cost);
    else
      stream.channel.account.hold(cost);
  }
  void release(Stream &stream, const Message &message) {
    forget(stream.channel, message);
    if (stream.account.match(message.cost())) [[unlikely]]
      grant_if_due(stream);
  }

  // After either: the message was an offer made for want of credit.
  void matched_deferred(Stream &stream);

  // The payload of an offer that is held is about to be fetched.
  void absorb(Channel &channel, std::uint64_t size) {
    add_held(channel, size);
    channel.absorbed_bytes += size;
  }
  // How much of the stream's offered payloads to fetch ahead of their receives.
  std::uint64_t room_to_read_ahead(const Stream &stream) const;

  std::uint64_t held_bytes() const { return held_bytes_; }

  void on(Channel &from, const wire::Notice &notice);

  // Returns whether one was.
  bool grant_if_due(Stream &stream);
  void send(Stream &stream, wire::Grant grant);

  // Before the stream is destroyed.
  void close(const Stream &stream);

  // The streams whose senders have asked for credit since their last grant.
  Roster<Stream, Needy> needy;

private:
  static void release_credit(Channel &channel, std::uint64_t cost) {
    if (channel.account.release(cost)) [[unlikely]]
      grant(channel);
  }
  static void grant(Channel &channel);

  void add_held(Channel &channel, std::uint64_t size) {
    held_bytes_ += size;
    unexpected_bytes += size;
    channel.held_bytes += size;
    channel.traffic.peak_unexpected_bytes =
        std::max(channel.traffic.peak_unexpected_bytes, held_bytes_);
  }
  void forget(Channel &channel, const Message &message) {
    const std::uint64_t cost = message.cost(), size = message.footprint();
    held_bytes_ -= size;
    unexpected_bytes -= size;
    channel.held_bytes -= size;
    channel.absorbed_bytes -= size - cost;
    if (message.on_loan) return;
    channel.account.unhold(cost);
    release_credit(channel, cost);
  }

  const Settings &settings_;
  Directory &directory_;
  std::uint64_t budget_;
  std::uint64_t held_bytes_ = 0;
};

} // namespace weft::pml
