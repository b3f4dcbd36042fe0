// MPI_Win_fence in a small window.
//
// A flush and then a barrier take three steps, each of which waits for another core: request,
// answer and barrier. Here the ranks tell each other how many requests they have sent, while those
// are still on their way, and enter the barrier once they have served that many. That is two steps,
// but the first grows with the number of ranks.
//
// The barrier keeps one origin's next accesses from overtaking another's last. A pair has no other
// origin, and the standard completes an access at its target only with the target's own fence. So
// each sends a last request behind its accesses, and waits for the other's. That is one step.
#pragma once

#include "origin.hpp"
#include "target.hpp"

#include <weft/coll.hpp>

namespace weft::osc_message {

// As weft_osc::fence.
weft_result fence(const weft_window &window, Origin &origin, Target &target, Team team);

} // namespace weft::osc_message
