// How a process joins its job: with all other ranks, as MPI_Init may, or without waiting for any,
// as a session must. The caller holds the lock. Failures throw std::runtime_error.
#pragma once

#include <weft/base.h>

#include <span>

namespace weft::joining {

void join_with_all();

// Where the launcher cannot pass on one rank's addresses alone, a thread goes through the fences.
void join_alone();

// Waits for that thread, if there is one. Until then no component may be used.
void finish();

// Waits until these peers can be reached, which a process that has joined alone must do before it
// addresses them. Ends the job if the first of them differs in something that they must share.
void await_peers(std::span<const weft_peer> peers);
void await_all_ranks();

// Tells a launcher which cares whether the process may now end without leaving its job.
void set_idle(bool idle);

} // namespace weft::joining
