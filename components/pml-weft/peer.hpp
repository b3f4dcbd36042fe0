// What the pml keeps for one peer, and how it writes records to that peer's endpoint.
#pragma once

#include "bytes.hpp"
#include "credit.hpp"
#include "environment.hpp"
#include "inbound.hpp"
#include "intrusive_queue.hpp"
#include "wire.hpp"

#include <weft/pml.h>

namespace weft::pml {

struct Stream;
struct WaitingForPeerCredit;

class Peer {
public:
  Peer(Environment &environment, weft_peer number, std::uint64_t window)
      : traffic{.peer = number}, send_window(window), receive_window(window),
        environment_(environment) {}

  weft_peer number() const { return traffic.peer; }

  // Looked up on first use, since a process that only receives may never need a route.
  weft_endpoint &endpoint() {
    if (endpoint_ == nullptr) [[unlikely]]
      find_endpoint();
    return *endpoint_;
  }
  void lose_endpoint() { endpoint_ = nullptr; } // The endpoint is about to be freed.
  std::size_t eager_limit() { return endpoint().route.limits.eager_limit; }
  bool has_backlog() const { return endpoint_ != nullptr && endpoint_->backlog_length != 0; }

  void expect_send() const {
    if (endpoint_ != nullptr) weft_endpoint_expect_send(endpoint_);
  }

  // Each writes one record, or returns false if there is no room.
  template <class Header>
  [[gnu::always_inline]] bool write(const Header &header, const void *payload, std::size_t size,
                                    unsigned flags) {
    weft_endpoint *to = &endpoint();
    if (size >= WEFT_GATHER_FROM)
      return weft_endpoint_send(to, Header::kind, &header, sizeof header, payload, size, flags);
    auto *space = static_cast<std::byte *>(weft_endpoint_reserve(to, sizeof header + size));
    if (space == nullptr) [[unlikely]]
      return false;
    wire::store(space, header);
    copy_bytes(space + sizeof header, payload, size);
    weft_endpoint_commit(to, Header::kind, sizeof header + size, flags);
    return true;
  }

  template <class Header>
  bool write(const Header &header, const weft_buffer &buffer, unsigned flags) {
    const std::size_t size = weft_buffer_size(&buffer);
    if (buffer.layout->dense) return write(header, weft_buffer_run(&buffer), size, flags);
    return weft_endpoint_send_part(&endpoint(), Header::kind, &header, sizeof header, &buffer, 0,
                                   size, flags);
  }

  // These two write an eager message, as a pipeline where the transport has those.
  [[gnu::always_inline]] bool write_eager(const wire::Envelope &envelope, const void *payload,
                                          std::size_t size, unsigned flags) {
    if (size < WEFT_PIPELINE_FROM) [[likely]]
      return write(envelope, payload, size, flags);
    return write_eager(envelope,
                       {const_cast<void *>(payload), static_cast<std::int64_t>(size), byte_layout_},
                       flags);
  }
  bool write_eager(wire::Envelope envelope, const weft_buffer &buffer, unsigned flags);

  // Sends a record without payload, now or as soon as there is room, in order with others posted.
  template <class Header> void post(const Header &header) {
    weft_endpoint_post(&endpoint(), Header::kind, &header, sizeof header, nullptr, 0, 0, nullptr);
  }

  weft_traffic traffic;
  PeerSendWindow send_window;
  PeerReceiveWindow receive_window;
  std::uint64_t held_bytes = 0;       // In unexpected messages from the peer.
  std::uint64_t prefetched_bytes = 0; // Those of them that were fetched ahead of their receives.
  std::uint64_t deferred_matches = 0; // Of the peer's requests to send for want of credit.
  std::uint32_t lead_bytes = 0;       // In the leads of unanswered sends to the peer.
  std::uint32_t leads_to_skip = 0;    // Since the peer last dropped one.
  bool has_failed = false;
  Inbound inbound;
  IntrusiveQueue<Stream, WaitingForPeerCredit> starved_streams;

private:
  void find_endpoint();

  weft_endpoint *endpoint_ = nullptr;
  const weft_layout *byte_layout_ = weft_byte_layout();
  Environment &environment_;
};

} // namespace weft::pml
