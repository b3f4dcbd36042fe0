#include "framework/job/losses.hpp"

#include "framework/base/report/report.hpp"
#include "framework/failures/silence.hpp"
#include "framework/job/cards.hpp"
#include "framework/job/dependencies.hpp"
#include "framework/job/exchange.hpp"
#include "launch/pmi_wire.hpp"
#include "launch/processes.hpp"
#include "launch/rank_report.hpp"
#include "launch/supervisor.hpp"

#include <weft/failures.h>

#include <fmt/core.h>

#include <deque>
#include <stdexcept>
#include <unordered_set>
#include <utility>

namespace weft::job::losses {
namespace {

// How much earlier than this rank a peer may be let through the last fence. Slurm sends the release
// again after 1, 2, 4 and 8 s if it is not delivered.
constexpr std::int64_t fence_grace_ns = 60'000'000'000;
// How long a rank may take to exit. That is enough to free a terabyte of memory.
constexpr std::int64_t longest_death_ns = 300'000'000'000;

enum class Mode { heeding, expecting, ignoring };
Mode mode = Mode::heeding;
void (*diversion)(weft_peer, const std::string &) = nullptr;

struct Loss {
  weft_peer rank;
  std::string message;
  std::int64_t noticed_ns = weft_now();
  bool was_dying = false; // At the last look.
};

struct Losses {
  std::unordered_set<weft_peer> ranks;
  std::deque<Loss> unjudged; // The earliest first.
};
Losses *all = nullptr; // Null until the first.

// Whether the kernel is taking a local rank's process apart. Its launcher hears of that only at the
// end, which takes long if the process holds much memory.
bool is_dying(weft_peer rank) {
  if (!weft_peer_is_local(rank)) return false;
  const launch::ProcessStatus process(pmi::parse_integer(cards::lookup(rank, "pid")).value_or(0));
  return process.is_exiting() && !(process.is_zombie() && process.thread_count() == 1);
}

bool launcher_has_seen_end_of(weft_peer rank) try {
  return exchange::can_skip_fences() && exchange::stage_of(rank) == WEFT_STAGE_GONE;
} catch (const std::runtime_error &) {
  return false;
}

// Whether to give the launcher more time to report the rank's end before this process does.
bool can_wait(Loss &loss) {
  const std::int64_t age_ns = weft_now() - loss.noticed_ns;
  const bool was_dying = std::exchange(loss.was_dying, is_dying(loss.rank));
  if (age_ns < (mode == Mode::expecting ? fence_grace_ns : launcher_grace_ns)) return true;
  return ((was_dying || loss.was_dying) && age_ns < longest_death_ns) ||
         launch::job_is_interrupted();
}

// Ends the job for a loss that the launcher has not noticed in time. A launcher that has seen the
// rank end knows why, and decides itself whether the job can go on.
weft_task judge{.run = [](weft_task *self) {
  for (; !all->unjudged.empty(); all->unjudged.pop_front()) {
    Loss &loss = all->unjudged.front();
    if (launcher_has_seen_end_of(loss.rank)) continue;
    if (!can_wait(loss)) report::abort_job(1, loss.message);
    return weft_timer_start(self, launcher_grace_ns / 2);
  }
}};

bool are_tolerated() { return weft_tolerates_failures() && diversion == nullptr; }

std::string in_words(weft_peer peer, const std::string &cause) {
  return fmt::format("{} lost {}: {}", describe(weft_self()), describe(peer), cause);
}

void note(weft_peer peer, const std::string &cause) {
  if (is_lost(peer)) return;
  if (weft_peer_is_guest(peer)) return dependencies::note_loss(peer, in_words(peer, cause));
  if (all == nullptr) all = new Losses;
  all->ranks.insert(peer);
  if (diversion != nullptr) return diversion(peer, cause);
  if (all->unjudged.empty()) weft_timer_start(&judge, launcher_grace_ns / 2);
  all->unjudged.push_back({peer, in_words(peer, cause)});
}

} // namespace

void heed() { mode = Mode::heeding; }

void expect() { mode = Mode::expecting; }

bool are_expected() { return mode == Mode::expecting; }

void ignore() {
  mode = Mode::ignoring;
  weft_timer_cancel(&judge);
  dependencies::close();
  delete std::exchange(all, nullptr);
}

void divert(void (*on_loss)(weft_peer, const std::string &)) { diversion = on_loss; }

bool are_diverted() { return diversion != nullptr; }

bool is_lost(weft_peer rank) { return all != nullptr && all->ranks.contains(rank); }

} // namespace weft::job::losses

bool weft_peer_is_presumed_alive(weft_peer peer) {
  using namespace weft::job;
  if (weft_peer_is_guest(peer) || losses::mode != losses::Mode::heeding) return false;
  if (weft_tolerates_failures()) return false; // Then the launcher tells of no death.
  return exchange::can_skip_fences() ? !losses::launcher_has_seen_end_of(peer)
                                     : weft::launch::rank_report::is_open();
}

void weft_peer_lost(weft_peer peer, const char *format, ...) {
  using namespace weft::job;
  if (losses::mode == losses::Mode::ignoring) return;
  if (losses::are_tolerated()) return weft::failures::note_loss(peer);
  losses::note(peer, WEFT_FORMAT_ARGUMENTS(format));
}

void weft_peer_silent(weft_peer peer, const char *cause) {
  using namespace weft::job;
  if (losses::mode == losses::Mode::ignoring) return;
  if (losses::are_tolerated())
    return weft::failures::note_silence(peer, losses::in_words(peer, cause));
  losses::note(peer, cause);
}
