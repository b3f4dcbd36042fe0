// One process's pml. It has no global state, so a test can run many side by side.
#pragma once

#include "overdrafts.hpp"
#include "sender.hpp"

namespace weft::pml {

class Pml {
public:
  Pml(Environment &environment, const Settings &settings)
      : environment_(environment), settings_(settings) {}

  // These are as in weft_pml.
  weft_context *open_context(std::uint64_t id, std::span<const weft_peer> peers, std::int32_t rank);
  void close_context(weft_context &context);
  [[gnu::always_inline]] bool try_send(weft_context &context, std::int32_t rank, std::int32_t tag,
                                       const void *data, std::size_t size, unsigned flags) {
    return sender_.try_send(context, rank, tag, data, size, flags, context.rank);
  }
  [[gnu::always_inline]] bool try_send_as(weft_context &context, std::int32_t rank,
                                          std::int32_t tag, const void *data, std::size_t size,
                                          std::int32_t source) {
    return sender_.try_send(context, rank, tag, data, size, 0, source);
  }
  bool start(weft_transfer &transfer) {
    return transfer.kind == WEFT_RECEIVE
               ? receiver_.start(transfer)
               : sender_.start(transfer, Caller::may_leave, transfer.context->rank);
  }
  bool start_attended(weft_transfer &send) {
    return sender_.start(send, Caller::waits, send.context->rank);
  }
  bool start_as(weft_transfer &send, std::int32_t source) {
    return sender_.start(send, Caller::may_leave, source);
  }
  bool probe(weft_transfer &probe, weft_message **claim) {
    return static_cast<Context *>(probe.context)->holds_messages() && receiver_.probe(probe, claim);
  }
  bool receive_claimed(weft_transfer &receive, weft_message *message);
  void cancel(weft_transfer &transfer);
  void fail_peer(weft_peer peer);
  void poison(std::uint64_t context_id, weft_result result);
  std::int64_t stalled(weft_waiter &waiter, std::uint64_t wait_number) {
    const bool credit_is_short =
        sender_.is_throttled() || !budget_.requesting.empty() || detector_.has_work();
    const std::int64_t due_ns = credit_is_short ? attend(waiter, wait_number) : 0;
    if (!sender_.awaits_cancels()) return due_ns;
    return sooner(due_ns, sender_.interrupt_for_cancels(environment_.now_ns()));
  }
  std::int64_t unattended() { return overdrafts_.attend_posted_receives(); }
  void survey(weft_surveyor &surveyor) { directory_.survey(surveyor); }

  // A transport has delivered a record.
  template <class Header>
  [[gnu::always_inline]] weft_turn deliver(weft_peer peer, const void *record, std::size_t size) {
    constexpr std::size_t header_size = std::is_empty_v<Header> ? 0 : sizeof(Header);
    if (size < header_size) [[unlikely]]
      environment_.reject(peer, "a record shorter than its header");
    Header header;
    std::memcpy(&header, record, header_size);
    const std::span payload(static_cast<const std::byte *>(record) + header_size,
                            size - header_size);
    if constexpr (Header::kind == wire::eager)
      return receiver_.on(directory_.stream(peer, header.context), header, payload);
    else
      return handle(directory_.peer(peer), header, payload);
  }

  // Where the peer's next fragment goes; see weft_endpoint_place().
  void *destination(weft_peer peer, std::size_t size) {
    return Receiver::place_of_fragment(directory_.peer(peer).inbound, size);
  }

  // See weft_on_forget().
  void forget(weft_peer guest);

  std::uint64_t held_bytes() const { return budget_.held_bytes(); }
  std::uint64_t total(std::uint64_t weft_traffic::*member) const {
    return directory_.total(member);
  }

private:
  template <class Header>
  [[gnu::always_inline]] weft_turn handle(Peer &from, const Header &header,
                                          std::span<const std::byte> payload) {
    constexpr wire::Kind kind = Header::kind;
    if constexpr (kind == wire::eager_synchronous || kind == wire::request_to_send)
      return receiver_.on(from, header, payload);
    else if constexpr (kind == wire::eager_pipelined)
      return receiver_.on(from, header);
    else if constexpr (kind == wire::fragment)
      return receiver_.on_fragment(from, payload);
    else if constexpr (kind == wire::cancel)
      on_cancel(from, header);
    else if constexpr (kind == wire::credit_request)
      budget_.on(from, header);
    else if constexpr (kind == wire::query || kind == wire::answer)
      detector_.on(from, header);
    else
      sender_.on(from, header);
    return WEFT_TURN_GOES_ON;
  }
  std::int64_t attend(weft_waiter &waiter, std::uint64_t wait_number);
  void erase(const Context &context);
  void on_cancel(Peer &from, const wire::Cancel &request);

  Environment &environment_;
  const Settings settings_;
  Directory directory_{environment_, settings_};
  Budget budget_{settings_, directory_};
  Sender sender_{environment_, settings_, directory_};
  Receiver receiver_{environment_, directory_, budget_};
  DeadlockDetector detector_{environment_, directory_};
  Overdrafts overdrafts_{environment_, settings_, budget_, receiver_, detector_};
  TestRhythm test_rhythm_;
};

// Calls `visit(Header{})` for every kind of record.
template <class Visit> void for_each_record(Visit visit) {
  using namespace wire;
  [&]<class... Header>(Header... header) {
    static_assert(sizeof...(Header) == kind_count);
    (visit(header), ...);
  }(Envelope{}, RequestToSend{}, Finish{}, Cancel{}, Cancelled{}, Grant{}, CreditRequest{}, Query{},
    Answer{}, SynchronousEnvelope{}, PeerGrant{}, PipelinedEnvelope{}, Fragment{});
}

} // namespace weft::pml
