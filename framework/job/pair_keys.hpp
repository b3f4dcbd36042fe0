// Each two processes that meet over a network have a key of their own, which neither ever sends.
// They work it out by X25519 from the public keys on their cards. So whoever reads the launcher's
// traffic, which is in clear, still cannot pass for a rank.
#pragma once

#include "framework/job/secrets.hpp"

#include <weft/peers.h>

namespace weft::job::pair_keys {

// What weft_secret_with() gives for a guest. Showing it says nothing of the pair's key. Null if
// either process has published no public key.
const std::uint8_t *secret_with(weft_peer peer);

void forget(weft_peer guest);
void close();

} // namespace weft::job::pair_keys
