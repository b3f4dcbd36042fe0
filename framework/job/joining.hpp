// How a process joins its job: with all other ranks, as MPI_Init may, or without waiting for any,
// as a session must. The caller holds the lock. Failures throw std::runtime_error.
#pragma once

#include <weft/base.h>

#include <span>

namespace weft::joining {

void join_with_all();

// Returns without waiting for other ranks. Where the launcher passes on addresses only in a fence,
// a helper thread goes through the fences in the background.
void join_alone();

// Waits for the helper thread, if there is one. Until then no component may be used.
void finish();

// Waits until these peers can be reached, which a process that has joined alone must do before it
// addresses them. Ends the job if the first of them differs in something that they must share.
void await_peers(std::span<const weft_peer> peers);
void await_all_ranks();

// Tells the launcher whether the process may now exit without leaving its job. It does nothing
// under a launcher that needs fences.
void set_idle(bool idle);

} // namespace weft::joining
