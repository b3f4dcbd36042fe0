// A card is all that one process has published. It goes to the launcher as one value, and peers
// fetch it on first use.
#pragma once

#include <weft/peers.h>

#include <string>
#include <string_view>

namespace weft::peers::cards {

void open();

// Hands in this process's card and waits for all others. Collective.
void exchange();

void close();

// Empty if the peer did not publish it.
std::string_view lookup(weft_peer peer, const char *key);

} // namespace weft::peers::cards

namespace weft::peers {

// "rank 3 on node7"
std::string describe(weft_peer peer);

} // namespace weft::peers
