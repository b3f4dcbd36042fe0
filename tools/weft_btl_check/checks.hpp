// One function for each promise of <weft/btl.h>; main.cpp words them. All ranks run each.
#pragma once

#include <weft/peers.h>

namespace weft::btl_check {

// A check that fails ends the job. One that cannot apply says why; one that passed says nothing.
using Excuse = const char *;

inline weft_peer next_peer() { return (weft_self() + 1) % weft_peer_count(); }
inline weft_peer previous_peer() {
  return (weft_self() + weft_peer_count() - 1) % weft_peer_count();
}

// Has every pair exchange a message.
void connect_all();

// These two need ranks that have not talked yet.
Excuse check_first_send();
Excuse check_dialling();

Excuse check_sizes();
Excuse check_order();
Excuse check_full();
Excuse check_unaided();
Excuse check_turns();
Excuse check_bounded_turn();
Excuse check_sleep();
Excuse check_reentry();
Excuse check_service_thread();
Excuse check_read();
Excuse check_write();

} // namespace weft::btl_check
