// Runs the agreements of agreements.hpp among real processes.
#pragma once

#include "framework/failures/agreements.hpp"

#include <weft/task.hpp>

namespace weft::failures {

// Replaces this process's `ballot` with the decision, which all surviving members get. By then this
// process knows of every death that the decision names. `channel` is a context id of the group's.
Task agree(std::uint64_t channel, std::vector<weft_peer> members, Ballot &ballot);

// The agreement of the whole job.
Ballot agree_as_job(bool yes);

void open_agreements();
void close_agreements();
// Call this after a new death, which changes the trees of the agreements under way.
void resume_agreements();

} // namespace weft::failures
