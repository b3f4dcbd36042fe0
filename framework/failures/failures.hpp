// Which processes are dead, and which communicators are revoked; see <weft/failures.h>.
//
// A transport that loses a peer reports it, news.hpp carries that to the other ranks, and each then
// takes the death in one task. Guests have no place in the ring of ranks, so a process watches each
// guest that it depends on itself.
#pragma once

#include <weft/failures.h>

#include <cstdint>
#include <span>

namespace weft::failures {

// Whether this process has seen a death or a revocation. Until then nothing here costs anything.
[[gnu::visibility("hidden")]] extern bool have_occurred;

// Two numbers on which all members agree, and which no other communicator has.
struct CommunicatorId {
  std::uint64_t context_id, first_member_id;
  bool operator==(const CommunicatorId &) const = default;
};

// Both are called from a task, or from `revoke`, and must poison what the event has broken.
struct Observer {
  void (*on_death)(weft_peer peer);
  void (*on_revocation)(CommunicatorId id);
};
void observe(Observer observer);

// Call this once the pml is open. Throws std::runtime_error if the job tolerates failures, and that
// pml cannot.
void open();
// Call this when all ranks can be reached.
void start_watching();
void close();

// Has a task take the death of a peer. Any caller that holds the lock may use this.
void note_death(weft_peer peer);
// Takes the deaths now. Only from a task.
void take_deaths(std::span<const weft_peer> peers);
// The dead, in the order in which this process has learnt of them.
std::span<const weft_peer> dead();

void revoke(CommunicatorId id);
bool is_revoked(CommunicatorId id);

// Call this when the process has begun or ceased to depend on some guest.
void review_guests();
// Waits until every guest that this process has watched needs it no more, or is dead. Otherwise a
// process that ends in good order would look dead to them.
void take_leave_of_guests();

} // namespace weft::failures
