// Connections between the processes of one host, made on first use by their service threads. Two
// connected processes can wake each other, pass shared memory, and notice each other's death.
#pragma once

#include "framework/host/load_balancing.hpp"

#include <weft/peers.h>

#include <cstdint>

namespace weft::host::local_peers {

// Call this before the cards are exchanged, since it publishes an address.
void open();
void close();

// The table of peers has grown.
void make_room(std::int32_t peer_count);
void forget(weft_peer guest);

// Asks a local peer for one of its segments. The answer goes to segments::arrived().
void fetch_segment(weft_peer owner, std::uint64_t id);

// Of this process or of a local peer. Null until the two are connected.
load_balancing::Placement *placement_of(weft_peer peer);

// Makes a local peer's service thread call weft_btl_interrupted().
void interrupt(weft_peer peer);

} // namespace weft::host::local_peers
