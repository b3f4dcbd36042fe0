// The open transports, and the choice of the one that serves a peer.
#pragma once

#include <weft/btl.h>

#include <string>
#include <vector>

namespace weft::endpoint::transports {

// Opens the selected transports. Throws std::runtime_error.
void open();
void close();

// Opens what a job on one host has done without, and has all transports publish addresses for
// other hosts. Throws std::runtime_error.
void face_other_hosts();

// The names of the transports that can serve a process of another job.
std::vector<std::string> open_to_guests();
// Has every transport free what it keeps for a guest that has ended.
void forget(weft_peer guest);
// See weft_btl::sever.
void sever(weft_peer peer);
// See weft_btl::watch. Ends the job if no transport can.
void watch(weft_peer peer);

// Whether every transport is flushed; see weft_btl::is_flushed.
bool are_flushed();

struct Choice {
  weft_route route{};                // Its `btl` is null if nothing reaches the peer.
  std::vector<std::string> refusals; // "sm: it is on another host", for each one tried before.
};
// Makes no connection. A transport may be asked about a peer only once, so keep the answer.
Choice choose(weft_peer peer);
// The same, among the transports of lower priority than one that has failed to connect. Messages
// may be waiting that are as long as its limits allow, so the new route keeps those limits. Teams
// have decided that the two ranks share no memory, so that stays so too.
Choice choose_instead_of(const weft_route &failed, weft_peer peer);
// Ends the job, saying what was tried.
[[noreturn]] void fail_to_reach(weft_peer peer, const std::vector<std::string> &refusals);

// The highest eager limit that a link's longest message allows.
std::size_t most_eager(const weft_link_limits &limits);

} // namespace weft::endpoint::transports
