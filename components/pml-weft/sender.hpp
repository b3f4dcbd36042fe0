// The sending half. A stream's sends leave in the order in which they were started: one that finds
// no credit, or no room in the transport, queues, and so do all after it.
#pragma once

#include "directory.hpp"

#include <map>

namespace weft::pml {

class Sender {
public:
  Sender(Environment &environment, const Settings &settings, Directory &directory)
      : environment_(environment), settings_(settings), directory_(directory) {}

  // These three are as in weft_pml. `source` is what the receiver is told of the sender.
  [[gnu::always_inline]] bool try_send(weft_context &context, std::int32_t rank, std::int32_t tag,
                                       const void *data, std::size_t size, unsigned flags,
                                       std::int32_t source) {
    Stream &stream = directory_.stream(context, rank);
    Peer &peer = stream.peer;
    if (size > peer.eager_limit() || !stream.queued_sends.empty() ||
        !has_credit(stream, descriptor_cost + size) || !peer.send_window.is_open() ||
        !peer.write_eager(wire::Envelope{context.id, source, tag}, data, size, flags))
      return false;
    spend(stream, descriptor_cost + size);
    count(peer, size);
    return true;
  }
  bool start(weft_transfer &send, Caller caller, std::int32_t source);
  void cancel(weft_transfer &send);

  // These end sends for a death or a poison. One that awaits an answer can be ended here only if
  // its receiver is dead. A live one may be reading the buffer, and so is asked to cancel.
  void fail_queued(Stream &stream, weft_result result);
  void fail_unanswered(Peer &dead);
  void withdraw_unanswered(Stream &stream);

  void on(Peer &from, const wire::Finish &finish);
  void on(Peer &from, const wire::Cancelled &cancelled);
  void on(Peer &from, const wire::Grant &grant);
  void on(Peer &from, const wire::PeerGrant &grant);

  // Whether any send may be waiting for credit.
  bool is_throttled() const { return throttled_sends_ != 0; }
  bool awaits_cancels() const { return !cancels_.empty(); }
  // Interrupts the receivers that are slow to answer a cancel, since their programs may be outside
  // MPI. Returns the time at which to call again.
  std::int64_t interrupt_for_cancels(std::int64_t now_ns);
  // Tells the receiver that the program waits for a send which credit would complete.
  static void report_blocked(Stream &stream);

private:
  enum class Outcome { delivered, unanswered, no_stream_credit, no_peer_credit, no_room };
  struct UnansweredCancels {
    std::size_t count = 0;
    std::int64_t interrupt_at_ns = 0, interval_ns = 0;
  };

  bool has_credit(Stream &stream, std::uint64_t cost) const {
    return stream.send_window.covers(cost) || open_window(stream, cost);
  }
  static void spend(Stream &stream, std::uint64_t cost) {
    stream.send_window.spend(cost);
    stream.peer.send_window.spend(cost);
  }
  static void count(Peer &peer, std::size_t size) {
    ++peer.traffic.messages_sent;
    peer.traffic.bytes_sent += size;
  }

  bool open_window(Stream &stream, std::uint64_t cost) const;
  Outcome dispatch(TransferState &send, unsigned flags);
  Outcome dispatch_descriptor(TransferState &send, bool stream_has_credit, unsigned flags);
  Outcome send_synchronously(TransferState &send, unsigned flags);
  Outcome request_to_send(TransferState &send, bool deferred, unsigned flags);
  weft_pipeline plan_lead(TransferState &send) const;
  Outcome await_answer(TransferState &send, std::uint64_t send_id, bool deferred,
                       wire::LeadSize lead_size);
  void enqueue(TransferState &send);
  void dequeue(TransferState &send);
  void wait_for(Stream &stream, Outcome obstacle);
  void pump(Stream &stream);
  static void on_room(weft_sender *stream);
  weft_region expose(TransferState &send, bool has_lead);
  TransferState &find_unanswered(Peer &to, std::uint64_t send_id);
  void end_unanswered(TransferState &send, weft_result result);
  std::vector<TransferState *> unanswered_to(Peer &peer) const;
  void await_cancel(TransferState &send);

  Environment &environment_;
  const Settings &settings_;
  Directory &directory_;
  std::size_t throttled_sends_ = 0; // Queued, or deferred.
  std::map<Peer *, UnansweredCancels> cancels_;
};

} // namespace weft::pml
