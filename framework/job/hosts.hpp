// Which ranks share a host: the same kernel and the same network namespace.
#pragma once

#include <cstdint>
#include <string>

namespace weft::job::hosts {

// Takes the launcher's word for where the ranks are.
void assume();
// Then counts the hosts, unless the launcher has said that there are several. Collective.
void survey();
void forget();

bool many();

// Whether this process has stayed in the network namespace of the launcher, whose word then holds.
bool is_beside_launcher();

// Guests on this host compete for its cores while they are tied.
void count_local_guests(int change);

// Equal in two processes that could share memory.
std::string identity();

} // namespace weft::job::hosts
