// Catches a tool that changes a unanimous parameter of the collectives on only some ranks of a
// running job. The ranks would then run different algorithms in one call.
//
// Two things make that safe. A call's tag depends on the values, so ranks that differ never take
// each other's messages. And a rank whose values have changed tells the next rank of the team at
// which call they did; that rank ends the job if it has other values in the same call. Unless all
// ranks have changed alike, one that has changed is followed by one that differs.
#pragma once

#include <weft/coll.h>

namespace weft::changes {

// At each start-up, once the transports are open and before any rank can make a call.
void listen();

// A layer for the top of the stack of a team that has all ranks of its context. It takes no call.
void *join(const weft_team &team);
weft_result start(weft_coll_call *call, void *joined);
void leave(void *joined);

} // namespace weft::changes
