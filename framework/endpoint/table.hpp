// The endpoints of this process, each made when its peer is first addressed or heard from.
#pragma once

#include "framework/endpoint/endpoint.hpp"

#include <string>
#include <vector>

namespace weft::endpoint {

namespace detail {
// By peer, with null for one that has no endpoint yet. Plain, since each arrival reads it.
struct Index {
  Endpoint **endpoints;
  std::size_t size;
};
[[gnu::visibility("hidden")]] extern Index index;
} // namespace detail

// Opens the transports too. Throws std::runtime_error.
void open();
void close();

inline Endpoint *existing(weft_peer peer) {
  const auto at = static_cast<std::size_t>(peer);
  return at < detail::index.size ? detail::index.endpoints[at] : nullptr;
}
// The peer's endpoint, made if need be. It may have no route yet.
Endpoint &of(weft_peer peer);

// Chooses the peer's route unless that has been tried, and returns why the transports of higher
// priority declined. The endpoint stays unrouted if all did.
[[gnu::visibility("default")]] const std::vector<std::string> &route(weft_peer peer);
[[gnu::visibility("default")]] bool has_route(weft_peer peer);

// A peer has died: its endpoint fails, and nothing more arrives from it.
void sever(weft_peer peer);

// A guest has ended: its endpoint fails, and its transport frees what served it.
void disconnect(weft_peer guest);
// Nothing names a guest any more: tells the subscribers of weft_on_forget(), and frees its
// endpoint.
void forget(weft_peer guest);

// Whether a transport has accepted every message that was posted to the peer.
bool is_flushed(weft_peer peer);

// The messages exchanged with the ranks of this job. While the sums over all ranks differ,
// something is in flight.
struct Counts {
  std::uint64_t messages_sent, messages_received;
};
Counts counts();

// For a tool that tries out eager limits. The size is capped by the transport's longest message.
[[gnu::visibility("default")]] void set_eager_limit(weft_peer peer, std::size_t size);

} // namespace weft::endpoint
