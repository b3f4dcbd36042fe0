// The context of all ranks, on which start-up and shutdown send their messages.
#pragma once

#include <weft/pml.h>

namespace weft::job::job_context {

enum Tag { call_tag, answer_tag, turn_tag, vote_tag };

// An empty message to or from a rank, ready to be started. The first call opens the context.
weft_transfer message(weft_transfer_kind kind, int rank, Tag tag);

// A barrier that returns whether all ranks have said yes.
bool all_say_yes(bool yes);

// Call this only at the very end, since closing drops what a faster rank has sent already.
void close();

} // namespace weft::job::job_context
