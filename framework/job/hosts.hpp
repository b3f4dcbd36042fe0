// Which ranks share a host: the same kernel and the same network namespace.
#pragma once

#include <weft/base.h>

#include <cstdint>
#include <span>
#include <string>

namespace weft::job::hosts {

// Takes the launcher's word for where the ranks are.
void assume();
// After assume(), finds out where the ranks really are, unless the launcher has said that there are
// several hosts. Collective.
void discover();
void forget();

bool many();
// The ranks on this host, in ascending order.
std::span<const weft_peer> local_ranks();

// Whether this process has stayed in the network namespace of the launcher, whose word then holds.
bool is_beside_launcher();

// Guests on this host compete for its cores while this process depends on them.
void count_local_guests(int change);

// A text that is equal in two processes that could share memory.
std::string identity();

} // namespace weft::job::hosts
