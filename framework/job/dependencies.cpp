#include "framework/job/dependencies.hpp"

#include "framework/base/report/report.hpp"
#include "framework/endpoint/table.hpp"
#include "framework/failures/failures.hpp"
#include "framework/host/local_peers.hpp"
#include "framework/job/guests.hpp"
#include "framework/job/hosts.hpp"
#include "framework/job/losses.hpp"
#include "framework/progress/progress.hpp"
#include "launch/supervisor.hpp"

#include <set>
#include <unordered_map>
#include <utility>

namespace weft::job {
namespace {

struct GuestState {
  int dependencies = 0, strong_dependencies = 0, references = 0;
  std::int64_t lost_ns = 0; // When the guest was lost, or zero.
  std::string message;
};

struct GuestStates {
  std::unordered_map<weft_peer, GuestState> states;
  std::set<weft_peer> under_review;
};
GuestStates *current_states = nullptr;
int generation = 0;

GuestStates &guest_states() {
  return *(current_states != nullptr ? current_states : current_states = new GuestStates);
}

bool is_overdue(const GuestState &state) {
  return state.dependencies != 0 && state.lost_ns != 0 &&
         weft_now() - state.lost_ns >= losses::launcher_grace_ns && !launch::job_is_interrupted();
}

// The loss of a guest that has only weak dependencies is judged in two
// tasks. The first polls for the guest's last messages. The completions that those defer, which may
// end the dependencies, then run before the second.
bool judgement_is_pending = false;

weft_task judge_guests{.run = [](weft_task *) {
  judgement_is_pending = false;
  for (const weft_peer guest : guest_states().under_review)
    if (const GuestState &state = guest_states().states[guest]; is_overdue(state))
      report::abort_job(1, state.message);
}};

weft_task poll_then_judge{.run = [](weft_task *) {
  progress::poll_while_busy();
  weft_defer(&judge_guests);
}};

// A live guest is kept while it has a connection, since the guest would take the closing of that
// connection for the loss of this process.
bool can_be_forgotten(weft_peer guest, const GuestState &state) {
  if (state.dependencies != 0 || state.references != 0) return false;
  return state.lost_ns != 0 || !(guests::has_been_contacted(guest) || endpoint::has_route(guest));
}

void release_guest(weft_peer guest, const GuestState &state) {
  if (state.lost_ns != 0) {
    endpoint::disconnect(guest);
    host::local_peers::forget(guest);
  }
  if (!can_be_forgotten(guest, state)) return;
  endpoint::forget(guest);
  guests::forget(guest);
  guest_states().states.erase(guest);
}

// Releases the guests that are no longer needed, and ends the job if a needed one is lost. This
// runs as a timer, so that no transport is in the middle of a call when it is told to forget a
// guest.
weft_task review{.run = [](weft_task *self) {
  for (const weft_peer guest : std::set(guest_states().under_review)) {
    const GuestState &state = guest_states().states[guest];
    if (state.dependencies == 0 || state.lost_ns == 0) {
      guest_states().under_review.erase(guest);
      release_guest(guest, state);
    } else if (weft_tolerates_failures()) {
      guest_states().under_review.erase(guest); // The end of its last dependency brings it back.
    } else if (!is_overdue(state)) {
      weft_timer_start(self, losses::launcher_grace_ns / 4);
    } else if (state.strong_dependencies != 0) {
      report::abort_job(1, state.message);
    } else if (!std::exchange(judgement_is_pending, true)) {
      weft_defer(&poll_then_judge);
    }
  }
}};

void review_if_due(weft_peer guest, const GuestState &state) {
  if (state.lost_ns == 0 && !can_be_forgotten(guest, state)) return;
  guest_states().under_review.insert(guest);
  weft_timer_start(&review, 1);
}

void count(weft_peer guest, Dependency::Strength strength, int change) {
  GuestState &state = guest_states().states[guest];
  const bool was_needed = state.dependencies != 0;
  state.dependencies += change;
  if (strength == Dependency::Strength::strong) state.strong_dependencies += change;
  if (was_needed != (state.dependencies != 0)) failures::review_guests();
  if (was_needed != (state.dependencies != 0) && weft_peer_is_local(guest)) {
    hosts::count_local_guests(change);
    progress::set_crowded(weft_host_is_crowded());
  }
  review_if_due(guest, state);
}

} // namespace

Dependency::Dependency(weft_peer guest, Strength strength) : guest_(guest), strength_(strength) {
  count(guest_, strength_, 1);
}

Dependency::~Dependency() { count(guest_, strength_, -1); }

GuestReference::GuestReference(weft_peer guest) : guest_(guest), generation_(generation) {
  ++guest_states().states[guest_].references;
}

GuestReference::~GuestReference() {
  if (generation_ != generation) return;
  GuestState &state = guest_states().states[guest_];
  if (--state.references == 0) review_if_due(guest_, state);
}

void dependencies::note_loss(weft_peer guest, std::string message) {
  GuestState &state = guest_states().states[guest];
  if (state.lost_ns == 0) {
    state.lost_ns = weft_now();
    state.message = std::move(message);
  }
  review_if_due(guest, state);
}

bool dependencies::is_needed(weft_peer guest) {
  const auto found = guest_states().states.find(guest);
  return found != guest_states().states.end() && found->second.dependencies != 0;
}

std::vector<weft_peer> dependencies::needed_guests() {
  std::vector<weft_peer> needed;
  for (const auto &[guest, state] : guest_states().states)
    if (state.dependencies != 0) needed.push_back(guest);
  return needed;
}

void dependencies::close() {
  if (current_states == nullptr) return;
  ++generation;
  weft_timer_cancel(&review);
  delete std::exchange(current_states, nullptr);
}

} // namespace weft::job
