// What deaths and revocations have done to a communicator.
//
// A death poisons its collectives, and leaves its other messages alone. A revocation poisons both.
#pragma once

#include "framework/failures/failures.hpp"

#include <functional>
#include <optional>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::mpi {

class Comm;

struct Health {
  // Members of either group, in the order in which this process has learnt of their deaths.
  std::vector<weft_peer> dead;
  std::size_t acknowledged = 0; // The first so many of them.
  bool is_revoked = false;
  std::optional<failures::CommunicatorId> parent; // See revoke_with().
  std::function<void()> on_failure;               // For the window that owns the communicator.

  bool is_intact() const { return !is_revoked && dead.empty(); }
};

// A window or a file has a communicator of its own, which the program cannot name. So in a job that
// tolerates failures, that `child` is revoked whenever its `parent` is.
void revoke_with(Comm &parent, Comm &child);

void start_observing_failures();
// For a communicator that is being opened, and for one that is being destroyed.
void catch_up_on_failures(Comm &comm);
void forget_failures(Comm &comm);

// Throws an Error if the communicator is revoked, or has a dead member.
void require_healthy(const Comm &comm);

// The same, for a call that needs no other rank, such as MPI_Comm_dup. It overlooks the deaths that
// the program cannot know of yet, since the dead rank may well have finished this very call.
void require_no_reported_failure(const Comm &comm);
// From now on, the program may know of all deaths so far.
void note_failures_reported();

} // namespace weft::mpi
#pragma GCC visibility pop
