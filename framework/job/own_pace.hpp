// What takes the place of the fences for a rank that joins and leaves its job at its own pace.
#pragma once

#include <weft/base.h>

#include <span>

namespace weft::job::own_pace {

// Waits until the ranks among these peers have handed in their cards. Ends the job if one of them
// has ended without doing so.
void await_cards(std::span<const weft_peer> peers);

// Waits until all that this process has sent would arrive even if it ended now.
void flush();

} // namespace weft::job::own_pace
