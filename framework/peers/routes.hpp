// The open transports, and which of them serves each peer.
#pragma once

#include <weft/btl.h>

#include <string>
#include <vector>

namespace weft::peers::routes {

// Opens the selected transports. Throws std::runtime_error.
void open();
void close();

// Opens what a job on one host has done without, and has all transports publish addresses for
// other hosts. Throws std::runtime_error.
void face_other_hosts();

// The names of the transports that can serve a process of another job.
std::vector<std::string> open_to_guests();

// A guest has ended: its transport frees what served it, and its route refuses all messages.
void disconnect(weft_peer guest);
// Nothing names a guest any more: tells the subscribers of weft_on_forget().
void forget(weft_peer guest);
bool has_chosen(weft_peer peer);

// Whether all transports say so; see weft_btl::is_flushed.
bool are_flushed();

// How a peer's transport was chosen. Choosing makes no connection.
struct Choice {
  weft_route &route;                 // Its `btl` is null if nothing reaches the peer.
  std::vector<std::string> refusals; // "sm: it is on another host", for each one tried before.
};
const Choice &choose(weft_peer peer);

// For a tool that tries out limits. The transport's longest message caps it.
[[gnu::visibility("default")]] void set_eager_limit(weft_peer peer, std::size_t size);

} // namespace weft::peers::routes
