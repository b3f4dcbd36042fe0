// MPI_Win_fence in a small window.
//
// A flush and then a barrier take three steps, each of which waits for another core: request,
// answer and barrier. Here the ranks tell each other how many requests they have sent, while those
// are still on their way, and enter the barrier once they have served that many. That is two steps,
// but the first grows with the number of ranks. Two ranks mostly need only the first: the standard
// completes an access at its target only with the target's own fence.
#pragma once

#include "origin.hpp"
#include "target.hpp"

#include <weft/coll.hpp>

namespace weft::osc_message {

// As weft_osc::fence.
weft_result fence(const weft_window &window, Origin &origin, const Target &target, Team team);

} // namespace weft::osc_message
