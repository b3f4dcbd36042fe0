// A process's card holds all that it has published with weft_publish(), such as its transports'
// addresses. The card goes to the launcher as one value, and peers fetch it on first use.
#pragma once

#include <weft/peers.h>

#include <string>
#include <string_view>

namespace weft::job::cards {

void open();

// Gives this process's card to the launcher. Peers can fetch it after the next fence, or once this
// process has called exchange::announce().
void submit();

// Whether the launcher has the card of a rank.
bool is_available(weft_peer rank);

void close();

// own() serialises this process's card as it is now, without the job's secret. adopt() stores a
// card that a guest has serialised.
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
