// One peer, as <weft/endpoint.h> describes it. It has no global state, so a test can run those of
// many processes side by side; table.hpp keeps the ones of this process.
//
//   unrouted     only messages from the peer have passed, if any
//   connecting   it has a route, and the transport has accepted nothing yet
//   ready        the transport has accepted a message
//   failed       the peer has ended
#pragma once

#include "framework/endpoint/backlog.hpp"
#include "framework/endpoint/bulk.hpp"

namespace weft::endpoint {

class Endpoint : public weft_endpoint {
public:
  enum class State { unrouted, connecting, ready, failed };

  explicit Endpoint(weft_peer to) : weft_endpoint{.peer = to} {}

  static Endpoint &of(weft_endpoint *endpoint) { return *static_cast<Endpoint *>(endpoint); }

  State state() const;
  void take_route(const weft_route &chosen);
  // Its transport is not called again.
  void fail();

  // Names the transport in a way that the peer can compare.
  std::uint32_t transport_hash() const { return transport_hash_; }

  Backlog backlog{*this};
  BulkTransfers bulk{*this, backlog};

private:
  std::uint32_t transport_hash_ = 0;
};

} // namespace weft::endpoint
