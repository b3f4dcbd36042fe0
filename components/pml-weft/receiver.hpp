// The receiving half: brings receives and messages together, and the bytes to where they belong.
#pragma once

#include "budget.hpp"

#include <span>

namespace weft::pml {

inline Counter messages_received{"messages_received",
                                 "Messages that have arrived, those of collectives included."};
inline Counter bytes_received{"bytes_received", "Bytes in the messages that have arrived.",
                              WEFT_COUNTS_BYTES};

class Receiver {
public:
  Receiver(Environment &environment, Directory &directory, Budget &budget)
      : environment_(environment), directory_(directory), budget_(budget) {}
  ~Receiver();
  Receiver(const Receiver &) = delete;
  Receiver &operator=(const Receiver &) = delete;

  // These four are as in weft_pml.
  bool start(weft_transfer &receive) {
    if (receive.rank == WEFT_ANY_SOURCE) [[unlikely]]
      return start_from_anyone(receive);
    Stream &stream = directory_.stream(*receive.context, receive.rank);
    if (!stream.unexpected.empty()) [[unlikely]]
      if (UnexpectedMessage *message = stream.find_unexpected(receive.tag))
        return start(receive, stream, *message);
    // The same as stream.context, but known one load sooner.
    static_cast<Context *>(receive.context)
        ->post(TransferState::begin(receive, TransferState::Phase::posted, &stream));
    return false;
  }
  bool start(weft_transfer &receive, UnexpectedMessage::Owned message);
  bool probe(weft_transfer &probe, weft_message **claim);
  void cancel(weft_transfer &receive);

  [[gnu::always_inline]] weft_turn on(Stream &stream, const wire::Envelope &envelope,
                                      std::span<const std::byte> payload) {
    arrive(stream, payload.size());
    TransferState *first = stream.context.take_first_posted(stream, envelope.tag);
    if (first == nullptr) [[unlikely]]
      return match_or_hold(stream, envelope, payload);
    deliver(stream, *first, envelope, payload);
    return turn_after(stream);
  }
  weft_turn on(Peer &from, const wire::SynchronousEnvelope &header,
               std::span<const std::byte> payload);
  weft_turn on(Peer &from, const wire::PipelinedEnvelope &header);
  weft_turn on(Peer &from, const wire::RequestToSend &rts, std::span<const std::byte> lead_size);
  weft_turn on_fragment(Peer &from, std::span<const std::byte> bytes);

  // Null unless all of the next fragment goes to one run of a receive's buffer.
  static void *place_of_fragment(const Inbound &inbound, std::size_t size) {
    const weft_transfer *receive = inbound.receive;
    if (receive == nullptr || !receive->buffer.layout->dense ||
        inbound.offset + size > fitting_size(*receive))
      return nullptr;
    return weft_buffer_run(&receive->buffer) + inbound.offset;
  }

  // Drops a message and tells its sender so, unless the message has been matched.
  void drop_cancelled(Stream &stream, std::uint64_t send_id);
  // Likewise, all of a stream's messages. The second leaves those whose senders await an answer.
  void drop_all(Stream &stream);
  void drop_complete(Stream &stream);

  void fail_posted(TransferState &receive, weft_result result);
  // Gives up the bytes that are on their way from a dead peer, whose receives fail.
  void fail_arriving(Peer &dead);

  // Fetches the payloads of the stream's deferred messages, oldest first, so that their sends can
  // complete, until `amount` is spent. Returns what is left of `amount`. Looks at `depth` messages
  // at most.
  std::uint64_t prefetch(Stream &stream, std::uint64_t amount, std::size_t depth = SIZE_MAX);

private:
  // Whether the transport should deliver more from this sender now. After a receive from any
  // source, the other senders get their turn first. And once the sender's receives are used up, its
  // next message is better left in the transport, to be copied once when the next receive is
  // posted.
  static weft_turn turn_after(const TransferState &matched) {
    return matched.stream == nullptr ? WEFT_TURN_ENDS : turn_after(*matched.stream);
  }
  static weft_turn turn_after(const Stream &stream) {
    return stream.posted.empty() ? WEFT_TURN_ENDS : WEFT_TURN_GOES_ON;
  }

  static void count(std::uint64_t size) {
    messages_received += 1;
    bytes_received += size;
  }
  static void record_match(weft_transfer &receive, std::int32_t source, std::int32_t tag,
                           std::uint64_t size) {
    receive.matched_rank = source;
    receive.matched_tag = tag;
    receive.matched_size = size;
  }
  // For a posted receive whose bytes are yet to come.
  static weft_transfer &match(TransferState &posted, const wire::Envelope &envelope,
                              std::uint64_t size) {
    posted.phase = TransferState::Phase::fetching;
    posted.parts_left = 0;
    record_match(posted.transfer(), envelope.source, envelope.tag, size);
    return posted.transfer();
  }
  static std::size_t fitting_size(const weft_transfer &receive) {
    return std::min<std::size_t>(receive.matched_size, weft_buffer_size(&receive.buffer));
  }
  static weft_result outcome(const weft_transfer &receive) {
    return receive.matched_size > weft_buffer_size(&receive.buffer) ? WEFT_TRUNCATED : WEFT_OK;
  }
  static weft_result fill(const weft_transfer &receive, const void *payload) {
    const weft_result result = outcome(receive);
    unpack(receive.buffer, 0, payload, fitting_size(receive));
    return result;
  }

  // Counts a message that has brought its payload.
  static void arrive(Stream &stream, std::size_t size) {
    stream.receive_window.arrive(descriptor_cost + size);
    count(size);
  }
  [[gnu::always_inline]] void deliver(Stream &stream, TransferState &matched,
                                      const wire::Envelope &envelope,
                                      std::span<const std::byte> payload) {
    weft_transfer &receive = matched.transfer();
    record_match(receive, envelope.source, envelope.tag, payload.size());
    complete(environment_, receive, fill(receive, payload.data()));
    budget_.matched(stream, descriptor_cost + payload.size());
  }

  bool start(weft_transfer &receive, Stream &stream, UnexpectedMessage &message);
  bool start_pending(weft_transfer &receive, UnexpectedMessage &message);
  bool start_from_anyone(weft_transfer &receive);
  Stream *choose_sender(const weft_transfer &receive);
  weft_turn hold(Stream &stream, UnexpectedMessage::Owned &&message);
  weft_turn match_or_hold(Stream &stream, wire::Envelope envelope,
                          std::span<const std::byte> payload);
  UnexpectedMessage::Owned take(Stream &stream, UnexpectedMessage &message);
  void drop(Stream &stream, UnexpectedMessage &message);
  void begin_inbound(Peer &from, std::uint64_t size);
  static void redirect(Inbound &inbound, weft_transfer &receive);
  void end_part(weft_transfer &receive);
  bool fetch(weft_transfer &receive, Peer &from, const weft_region &region, bool has_lead);
  std::unique_ptr<Fetch> make_fetch(Peer &from, const weft_region &region);
  bool start_fetch(std::unique_ptr<Fetch> fetch, wire::LeadSize lead_size = 0);
  static void acknowledge(const Fetch &fetch);
  static void on_fetched(weft_bulk *bulk);

  Environment &environment_;
  Directory &directory_;
  Budget &budget_;
  IntrusiveQueue<Fetch, Fetch> fetches_; // Those under way, which it owns.
};

} // namespace weft::pml
