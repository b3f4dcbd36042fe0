// Ranks that disagree in a collective call. A rank that suspects so sends the peer a digest of its
// call log, and the peer answers with its side of the first call that differs. There are three
// grounds for suspicion:
//
//   a fingerprint that differs    the call then fails, once it has ended and the answer has come
//   a wait that lasts long        the job ends, since the call may never return
//   a history that differs, or    the job ends, since the call has returned already
//   data that nobody received
//
// Only an answer that shows a difference has any effect, so suspicion alone does no harm.
//
// A rank that has received wrong data may pass them on, as in a tree. It spoils the fingerprint
// that goes with them, and answers whoever then asks with the side of the rank that was the cause.
#pragma once

#include "framework/teams/call_account.hpp"

#include <functional>
#include <memory>

namespace weft::mismatches {

// Call the first once the endpoints are open, and the second before they close.
void listen();
void close();

// Tell of the contexts that have teams. Disjoint communicators may share an id, so a peer is asked
// only about those of which it is a member.
void add_context(const weft_context &context);
void remove_context(const weft_context &context);

// Whether calls are to be logged. It never changes while the job runs.
[[gnu::visibility("hidden")]] extern bool is_checking;

struct Mismatch {
  bool is_explained = false; // The peer has answered, or has had its time.
  Difference difference = Difference::unknown;
  std::string text;
  CallAccount cause;
  std::function<void()> on_explained; // May be called on the service thread.
};

// For a call whose fingerprints agree, but in which a message was too long or too short.
void note_wrong_amount(std::uint64_t context_id, std::int32_t tag);

// Whether a mismatch waits for its call to end.
[[gnu::visibility("hidden")]] extern bool any_untaken;
// Removes and returns the mismatch of a call that has ended, or null.
std::shared_ptr<Mismatch> take(std::uint64_t context_id, std::int32_t tag);

// Before the job's contexts close: asks whoever has sent data that no collective has received.
void look_for_leftovers();
// Before leaving the job, whose ranks could then no longer answer.
void await_answers();

} // namespace weft::mismatches
