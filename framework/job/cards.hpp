// A card is all that one process has published. It goes to the launcher as one value, and peers
// fetch it on first use.
#pragma once

#include <weft/peers.h>

#include <string>
#include <string_view>

namespace weft::job::cards {

void open();

// Hands in this process's card. Peers can fetch it after a fence, or once it has announced.
void hand_in();

// Whether the launcher has the card of a rank.
bool is_available(weft_peer rank);

void close();

// This process's card as it is now, and one that a guest has made in that way.
std::string own();
void adopt(weft_peer guest, std::string_view card);
void forget(weft_peer guest);

// The weft_peer_id() of rank 0.
std::uint64_t job_id();

// Empty if the peer did not publish it.
std::string_view lookup(weft_peer peer, const char *key);

} // namespace weft::job::cards

namespace weft::job {

// "rank 3 on node7", or for a guest "rank 3 of job weft-4711 on node7"
std::string describe(weft_peer peer);

} // namespace weft::job
