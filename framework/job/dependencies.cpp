#include "framework/job/dependencies.hpp"

#include "framework/base/report/report.hpp"
#include "framework/endpoint/table.hpp"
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

struct Standing {
  int ties = 0, firm_ties = 0, references = 0;
  std::int64_t lost_ns = 0; // Zero while it lives.
  std::string story;
};

struct Ledger {
  std::unordered_map<weft_peer, Standing> standings;
  std::set<weft_peer> under_review;
};
Ledger *the_ledger = nullptr;
int ledgers_closed = 0;

Ledger &ledger() { return *(the_ledger != nullptr ? the_ledger : the_ledger = new Ledger); }

bool is_overdue(const Standing &standing) {
  return standing.ties != 0 && standing.lost_ns != 0 &&
         weft_now() - standing.lost_ns >= losses::launcher_grace_ns &&
         !launch::job_is_interrupted();
}

// A loose tie is judged by the program's thread, in two tasks: between them run the completions of
// whatever the first has brought in.
bool hearing = false;

weft_task judge{.run = [](weft_task *) {
  hearing = false;
  for (const weft_peer guest : ledger().under_review)
    if (const Standing &standing = ledger().standings[guest]; is_overdue(standing))
      report::abort_job(1, standing.story);
}};

weft_task hear_last_words{.run = [](weft_task *) {
  constexpr int most_rounds = 64; // Other peers may never stop.
  for (int round = 0; round < most_rounds && progress::poll(); ++round) {
  }
  weft_defer(&judge);
}};

// A guest that lives is kept while it has a connection, since its end would take a close for a
// loss.
bool can_be_forgotten(weft_peer guest, const Standing &standing) {
  if (standing.ties != 0 || standing.references != 0) return false;
  return standing.lost_ns != 0 ||
         !(guests::has_been_contacted(guest) || endpoint::has_route(guest));
}

void let_go(weft_peer guest, const Standing &standing) {
  if (standing.lost_ns != 0) {
    endpoint::disconnect(guest);
    host::local_peers::forget(guest);
  }
  if (!can_be_forgotten(guest, standing)) return;
  endpoint::forget(guest);
  guests::forget(guest);
  ledger().standings.erase(guest);
}

// A timer, so that no transport is in the middle of a call when it is told to forget.
weft_task review{.run = [](weft_task *self) {
  for (const weft_peer guest : std::set(ledger().under_review)) {
    const Standing &standing = ledger().standings[guest];
    if (standing.ties == 0 || standing.lost_ns == 0) {
      ledger().under_review.erase(guest);
      let_go(guest, standing);
    } else if (!is_overdue(standing)) {
      weft_timer_start(self, losses::launcher_grace_ns / 4);
    } else if (standing.firm_ties != 0) {
      report::abort_job(1, standing.story);
    } else if (!std::exchange(hearing, true)) {
      weft_defer(&hear_last_words);
    }
  }
}};

void review_if_due(weft_peer guest, const Standing &standing) {
  if (standing.lost_ns == 0 && !can_be_forgotten(guest, standing)) return;
  ledger().under_review.insert(guest);
  weft_timer_start(&review, 1);
}

void count(weft_peer guest, Dependency::Strength strength, int change) {
  Standing &standing = ledger().standings[guest];
  const bool was_tied = standing.ties != 0;
  standing.ties += change;
  if (strength == Dependency::Strength::strong) standing.firm_ties += change;
  if (was_tied != (standing.ties != 0) && weft_peer_is_local(guest)) {
    hosts::count_local_guests(change);
    progress::set_crowded(weft_host_is_crowded());
  }
  review_if_due(guest, standing);
}

} // namespace

Dependency::Dependency(weft_peer guest, Strength strength) : guest_(guest), strength_(strength) {
  count(guest_, strength_, 1);
}

Dependency::~Dependency() { count(guest_, strength_, -1); }

GuestReference::GuestReference(weft_peer guest) : guest_(guest), ledger_number_(ledgers_closed) {
  ++ledger().standings[guest_].references;
}

GuestReference::~GuestReference() {
  if (ledger_number_ != ledgers_closed) return;
  Standing &standing = ledger().standings[guest_];
  if (--standing.references == 0) review_if_due(guest_, standing);
}

void dependencies::note_loss(weft_peer guest, std::string story) {
  Standing &standing = ledger().standings[guest];
  if (standing.lost_ns == 0) {
    standing.lost_ns = weft_now();
    standing.story = std::move(story);
  }
  review_if_due(guest, standing);
}

void dependencies::close() {
  if (the_ledger == nullptr) return;
  ++ledgers_closed;
  weft_timer_cancel(&review);
  delete std::exchange(the_ledger, nullptr);
}

} // namespace weft::job
