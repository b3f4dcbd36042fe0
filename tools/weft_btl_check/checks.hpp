// One function for each promise of <weft/btl.h>; main.cpp describes them. All ranks run each.
#pragma once

#include <weft/peers.h>

namespace weft::btl_check {

// A check that fails ends the job. One that does not apply returns the reason, and one that passed
// returns null.
using SkipReason = const char *;

inline weft_peer next_peer() { return (weft_self() + 1) % weft_peer_count(); }
inline weft_peer previous_peer() {
  return (weft_self() + weft_peer_count() - 1) % weft_peer_count();
}

// Has every pair exchange a message.
void connect_all();

// These two need ranks that have not talked yet.
SkipReason check_first_send();
SkipReason check_dialling();

SkipReason check_sizes();
SkipReason check_order();
SkipReason check_full();
SkipReason check_pipelines();
SkipReason check_unaided();
SkipReason check_turns();
SkipReason check_bounded_turn();
SkipReason check_sleep();
SkipReason check_reentry();
SkipReason check_service_thread();
SkipReason check_read();
SkipReason check_write();

} // namespace weft::btl_check
