#include "framework/job/instance.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/endpoint/table.hpp"
#include "framework/failures/agree.hpp"
#include "framework/failures/failures.hpp"
#include "framework/host/load_balancing.hpp"
#include "framework/host/local_peers.hpp"
#include "framework/job/cards.hpp"
#include "framework/job/exchange.hpp"
#include "framework/job/fenceless.hpp"
#include "framework/job/guests.hpp"
#include "framework/job/hosts.hpp"
#include "framework/job/job_context.hpp"
#include "framework/job/joining.hpp"
#include "framework/job/losses.hpp"
#include "framework/job/pair_keys.hpp"
#include "framework/job/tools.hpp"
#include "framework/memory/device/mappings.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"
#include "framework/progress/service.hpp"
#include "framework/progress/sharing.hpp"
#include "framework/status/server.hpp"
#include "framework/status/summary.hpp"
#include "framework/teams/mismatches.hpp"

#include <weft/report.h>

#include <numeric>
#include <stdexcept>
#include <utility>

namespace weft::instance {

weft_pml detail::pml;

namespace {

using namespace job;

int clients = 0;
std::exception_ptr &failure = *new std::exception_ptr;

// How far the ranks have got in leaving together.
enum class Leaving { not_begun, agreed, past_last_fence };
Leaving leaving = Leaving::not_begun;
bool all_ranks_left_together = true;

// Polls until nothing is left, for receives whose requests the program has freed. No call waits for
// those, and the last fence can end before its polls have handled all that has arrived.
void deliver_what_has_arrived() {
  constexpr int most_rounds = 1 << 16; // In case a poller always claims to be busy.
  bool busy = true;
  for (int round = 0; busy && round < most_rounds; ++round) {
    busy = progress::poll();
    busy |= progress::run_deferred();
  }
}

// Sends all that is queued before the last fence. A launcher other than Weft's may answer nothing
// during a fence, so a rank in it could not fetch the card of a peer that connects only then.
void flush_unless_launcher_is_wefts() {
  if (!exchange::can_skip_fences()) fenceless::flush();
}

// Every rank enters the last fence having received all that it wants, and goes on sending while it
// waits. So once the fence is passed, closing a connection can lose nothing.
//
// Returns false if this was not the last fence after all, because other ranks have skipped it.
bool pass_last_fence() {
  flush_unless_launcher_is_wefts();
  losses::expect();
  status::offer_summary();
  all_ranks_left_together = job().size == 1 || exchange::fence();
  if (all_ranks_left_together || exchange::has_announced()) {
    deliver_what_has_arrived();
    leaving = Leaving::past_last_fence;
    return true;
  }
  losses::heed();
  exchange::announce(false);
  return false;
}

void prepare_to_leave() {
  joining::finish();
  mismatches::await_answers();
  progress::run_deferred();
  status::end_summary();
  flush_unless_launcher_is_wefts();
}

// A launcher's fence would wait for the dead, so a job that tolerates failures agrees in its place.
// A rank that has left looks dead to those that are still in that agreement, which they survive.
void leave_with_survivors() {
  if (leaving == Leaving::not_begun) {
    prepare_to_leave();
    while (failures::agree_as_job(true).bits == 0) continue;
  }
  status::offer_summary();
  losses::expect();
  const bool is_whole = failures::agree_as_job(true).failed.empty();
  if (is_whole && exchange::can_skip_fences()) status::print_summary();
  failures::take_leave_of_guests();
  fenceless::flush();
  deliver_what_has_arrived();
  leaving = Leaving::not_begun;
  losses::ignore();
}

// Another launcher's fence may time out, as that of Slurm's PMIx does after five minutes, while a
// rank is still writing its results. So there the ranks wait for each other in a vote first.
void leave_together() {
  if (leaving == Leaving::not_begun) {
    prepare_to_leave();
    while (!exchange::can_skip_fences() && !job_context::all_say_yes(true)) continue;
  }
  while (leaving != Leaving::past_last_fence) pass_last_fence();
  leaving = Leaving::not_begun;
  if (all_ranks_left_together) status::print_summary();
  losses::ignore();
}

void close_components() {
  progress::async::turn_off();
  status::stop_server();
  tools::close();
  loader::close_all("io");
  loader::close_all("osc");
  loader::close_all("coll");
  progress::observe_stalls(nullptr);
  progress::ask_about_wildcards(nullptr);
  failures::close();
  mismatches::close();
  job_context::close();
  loader::close_all("pml");
  endpoint::close();
  device::unmap_all();
  host::load_balancing::close();
  host::local_peers::close();
  guests::close();
  pair_keys::close();
  cards::close();
  hosts::forget();
  exchange::close();
  progress::stop_service();
}

} // namespace

// A start that has failed cannot be undone, since the other ranks may be anywhere in theirs.
void acquire(Waiting waiting) try {
  if (failure) std::rethrow_exception(failure);
  if (clients == 0 && waiting == Waiting::for_nobody) joining::join_alone();
  if (clients == 0 && waiting == Waiting::for_all_ranks) joining::join_with_all();
  if (waiting == Waiting::for_all_ranks) joining::await_all_ranks();
  ++clients;
} catch (...) {
  failure = std::current_exception();
  throw;
}

// If all ranks want to leave and none has skipped a fence, the last fence alone settles the
// question. Otherwise the ranks vote.
bool agree_to_leave(bool wants_to) {
  prepare_to_leave();
  wants_to = wants_to && clients == 1;
  const bool may_lose_ranks = weft_tolerates_failures();
  if (!may_lose_ranks && exchange::can_skip_fences() && !exchange::has_announced()) {
    if (wants_to && pass_last_fence()) return true;
    exchange::announce(false);
  }
  if (may_lose_ranks ? failures::agree_as_job(wants_to).bits == 0
                     : !job_context::all_say_yes(wants_to))
    return false;
  leaving = Leaving::agreed;
  return true;
}

void release() {
  if (--clients != 0) return;
  weft_tolerates_failures() ? leave_with_survivors() : leave_together();
  close_components();
}

const weft_job &job() { return exchange::job(); }

std::vector<weft_peer> all_ranks() {
  std::vector<weft_peer> ranks(job().size);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

} // namespace weft::instance

namespace {

// The lock, as held by each weft_start() that has not been stopped.
struct HeldLock {
  weft::progress::Locked locked{"weft_start"};
  HeldLock *outer;
};
HeldLock *held_lock = nullptr;

void release_lock() { delete std::exchange(held_lock, held_lock->outer); }

} // namespace

weft_result weft_start() try {
  held_lock = new HeldLock{.outer = held_lock};
  weft::instance::acquire(weft::instance::Waiting::for_all_ranks);
  return WEFT_OK;
} catch (const std::runtime_error &error) {
  release_lock();
  return weft_because(WEFT_FAILED, "%s", error.what());
}

void weft_stop() {
  weft::instance::release();
  release_lock();
}

const weft_pml *weft_the_pml() { return &weft::instance::pml(); }
