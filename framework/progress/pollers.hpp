// The operations on pollers that only sleeping, asynchronous progress and the endpoint layer need.
#pragma once

#include <weft/progress.h>

namespace weft::progress {

void arm_pollers();
void disarm_pollers();
bool pollers_are_armed();

// Both work like weft_poller_add(), and weft_poller_remove() undoes them. A transport is also
// polled by poll_transports(). The first poller runs before all others in each round.
void add_transport(const weft_poller *poller);
void add_first_poller(const weft_poller *poller);

// One round of the transports alone. Returns whether anything happened.
bool poll_transports();

} // namespace weft::progress
