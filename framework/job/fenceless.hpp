// What replaces the launcher's fences for a rank that joins and leaves its job independently of the
// other ranks, as one that uses only sessions may.
#pragma once

#include <weft/base.h>

#include <span>

namespace weft::job::fenceless {

// Waits until the ranks among these peers have submitted their cards. Ends the job if one of them
// has ended without doing so.
void await_cards(std::span<const weft_peer> peers);

// Waits until all that this process has sent would arrive even if it ended now.
void flush();

} // namespace weft::job::fenceless
