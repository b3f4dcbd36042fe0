// Catches a tool that changes a unanimous parameter of the collectives on only some ranks of a
// running job. The ranks would then run different algorithms in one call.
//
// Two things make that safe. A call's tag depends on the values, so ranks that differ never take
// each other's messages. And a rank whose values have changed tells the next rank of the team at
// which call they did; that rank ends the job if it has other values in the same call. Unless all
// ranks have changed alike, one that has changed is followed by one that differs.
#pragma once

#include "framework/base/params/change_count.hpp"

#include <weft/coll.h>

namespace weft::changes {

// At each start-up, once the transports are open and before any rank can make a call.
void listen();

// What each call of a team looks at.
struct CallCounter {
  std::uint64_t calls = 0;
  // While params::change_count has this value, a call need only be counted.
  std::uint64_t quiet_at = UINT64_MAX;
};

// For a team that has all ranks of its context.
CallCounter *join(const weft_team &team);
void leave(CallCounter *joined);

[[gnu::cold]] void attend_to(weft_coll_call &call, CallCounter &joined);

// Before a call is offered to the top of the team's stack. It may change the call's tag.
inline void count(weft_coll_call &call, CallCounter &joined) {
  ++joined.calls;
  if (joined.quiet_at != params::change_count) attend_to(call, joined);
}

} // namespace weft::changes
