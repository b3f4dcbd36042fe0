// The sending half. A stream's sends leave in the order in which they were started: one that finds
// no credit, or no room in the transport, queues, and so do all after it.
#pragma once

#include "directory.hpp"

namespace weft::pml {

class Sender {
public:
  Sender(Host &host, const Settings &settings, Directory &directory)
      : host_(host), settings_(settings), directory_(directory) {}

  // These three are as in weft_pml.
  bool try_send(weft_context &context, std::int32_t rank, std::int32_t tag, const void *data,
                std::size_t size, unsigned flags) {
    Stream &stream = directory_.stream(context, rank);
    Channel &channel = stream.channel;
    if (size > channel.eager_limit() || !stream.queued_sends.empty() ||
        !has_credit(stream, descriptor_cost + size) || !channel.allowance.is_open() ||
        !channel.write(wire::Envelope{context.id, context.rank, tag}, data, size, flags))
      return false;
    spend(stream, descriptor_cost + size);
    count(channel, size);
    return true;
  }
  bool start(weft_transfer &send, Caller caller);
  void cancel(weft_transfer &send);

  void on(Channel &from, const wire::Finished &finished);
  void on(Channel &from, const wire::Withdrawn &withdrawn);
  void on(Channel &from, const wire::Grant &grant);
  void on(Channel &from, const wire::PeerGrant &grant);

  // Whether any send may be waiting for credit.
  bool is_throttled() const { return throttled_sends_ != 0; }
  // The program is waiting for a send that credit on this stream would complete.
  static void plead(Stream &stream);

private:
  enum class Outcome { delivered, offered, no_stream_credit, no_peer_credit, no_room };

  bool has_credit(Stream &stream, std::uint64_t cost) const {
    return stream.allowance.covers(cost) || open_window(stream, cost);
  }
  static void spend(Stream &stream, std::uint64_t cost) {
    stream.allowance.spend(cost);
    stream.channel.allowance.spend(cost);
  }
  static void count(Channel &channel, std::size_t size) {
    ++channel.traffic.messages_sent;
    channel.traffic.bytes_sent += size;
  }

  bool open_window(Stream &stream, std::uint64_t cost) const;
  Outcome dispatch(Pending &send, unsigned flags);
  Outcome dispatch_descriptor(Pending &send, bool stream_has_credit, unsigned flags);
  Outcome send_synchronously(Pending &send, unsigned flags);
  Outcome offer(Pending &send, bool deferred, unsigned flags);
  Outcome await_answer(Pending &send, std::uint64_t offer_id, bool deferred);
  void enqueue(Pending &send);
  void dequeue(Pending &send);
  void wait_for(Stream &stream, Outcome obstacle);
  void pump(Stream &stream);
  static void on_room(weft_sender *stream);
  weft_region expose(Pending &send);
  Pending &offered(Channel &to, std::uint64_t offer_id);
  void end_offer(Pending &send, weft_result result);

  Host &host_;
  const Settings &settings_;
  Directory &directory_;
  std::size_t throttled_sends_ = 0; // Queued, or offered for want of credit.
};

} // namespace weft::pml
