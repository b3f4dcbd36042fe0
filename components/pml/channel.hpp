// All traffic with one peer: its route, and what waits for room on it.
#pragma once

#include "bytes.hpp"
#include "credit.hpp"
#include "host.hpp"
#include "roster.hpp"
#include "tag_queue.hpp"
#include "wire.hpp"

#include <weft/pml.h>

#include <array>
#include <list>

namespace weft::pml {

struct Stream;
struct WaitingForRoom;
struct WaitingForPeerCredit;

class Channel {
public:
  Channel(Host &host, weft_peer peer, std::uint64_t window)
      : traffic{.peer = peer}, allowance(window), account(window), host_(host) {}

  weft_peer peer() const { return traffic.peer; }

  // Chosen on first use, since a process that only receives may never need one.
  const weft_route &route() {
    if (route_ == nullptr) [[unlikely]]
      choose_route();
    return *route_;
  }
  // Names the transport in a way that the peer can compare; never zero.
  std::uint32_t transport_id() {
    route();
    return transport_id_;
  }

  // Each writes one record, or returns false if the transport says "not now".
  template <class Header>
  bool write(const Header &header, const void *payload, std::size_t size, unsigned flags) {
    constexpr std::size_t worth_gathering = 512;
    const weft_btl &btl = *route().btl;
    if (size < worth_gathering || btl.send == nullptr)
      return fill(header, size, flags, [&](std::byte *body) { copy_bytes(body, payload, size); });
    if (!btl.send(route_->link, Header::kind, &header, sizeof header, payload, size, flags))
      return false;
    ++traffic.records_sent;
    return true;
  }

  template <class Header>
  bool write_part(const Header &header, const weft_buffer &buffer, std::size_t offset,
                  std::size_t size, unsigned flags) {
    if (buffer.layout->dense) return write(header, weft_buffer_run(&buffer) + offset, size, flags);
    return fill(header, size, flags,
                [&](std::byte *body) { weft_pack(&buffer, offset, body, size); });
  }

  // Sends a record without payload, now or as soon as there is room, in order with others posted.
  template <class Header> void post(const Header &header, unsigned flags = 0) {
    if (backlog_.empty() && write(header, nullptr, 0, flags)) return;
    static_assert(sizeof header <= sizeof Control::bytes);
    Control &control = backlog_.emplace_back(Control{Header::kind, sizeof header});
    std::memcpy(control.bytes.data(), &header, sizeof header);
  }

  bool has_backlog() const { return !backlog_.empty(); }
  // Returns whether all that was posted has left.
  bool flush_backlog();

  // The streams last used, by a hash of their context's id.
  Stream *&recent(std::uint64_t context_id) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return recent_[context_id * golden_ratio >> 61U];
  }

  weft_traffic traffic;
  PeerAllowance allowance;
  PeerAccount account;
  std::uint64_t held_bytes = 0;       // In unexpected messages from the peer.
  std::uint64_t absorbed_bytes = 0;   // Those of them that were offered first, and fetched early.
  std::uint64_t deferred_matches = 0; // Of offers that the peer made for want of credit.
  Roster<Stream, WaitingForRoom> stalled_streams;
  Roster<Stream, WaitingForPeerCredit> starved_streams;
  TagQueue pulled_sends;

private:
  struct Control {
    wire::Kind kind;
    std::uint8_t size;
    std::array<std::byte, 32> bytes;
  };

  template <class Header, class FillBody>
  bool fill(const Header &header, std::size_t body_size, unsigned flags, FillBody fill_body) {
    const std::size_t size = sizeof header + body_size;
    const weft_route &way = route();
    auto *space = static_cast<std::byte *>(way.btl->reserve(way.link, size));
    if (space == nullptr) [[unlikely]]
      return false;
    wire::store(space, header);
    fill_body(space + sizeof header);
    way.btl->commit(way.link, Header::kind, size, flags);
    ++traffic.records_sent;
    return true;
  }

  void choose_route();

  const weft_route *route_ = nullptr;
  std::array<Stream *, 8> recent_{};
  Host &host_;
  std::uint32_t transport_id_ = 0;
  std::list<Control> backlog_;
};

} // namespace weft::pml
