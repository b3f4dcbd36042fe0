// Carries out what the wait policy decides, and reports the waits that have stalled.
#include "framework/base/report/call_site.hpp"
#include "framework/progress/alarm.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/pollers.hpp"
#include "framework/progress/progress.hpp"
#include "framework/progress/wait_policy.hpp"

#include <weft/params.hpp>

#include <sched.h>
#include <sys/resource.h>

#include <utility>

namespace weft::progress {
namespace {

using namespace std::chrono_literals;

const Param<Duration> spin_time{
    "mpi_spin_time", 2ms, "How long a wait keeps polling before it sleeps.", {.live = true}};
const Param<bool> yield_when_idle{
    "mpi_yield_when_idle", false,
    "Yield the core at once when waiting, even if the host has a core for every rank."};

// A thread first sleeps only this long, and then polls once more. That finds a message whose sender
// looked for sleepers just too early, and so spares every sender a memory fence.
constexpr std::int64_t nap_ns = 1'000'000;

CoreContention core;
std::int64_t (*stall_observer)(weft_waiter *, std::uint64_t) = nullptr;
int (*test_observer)(weft_waiter &) = nullptr;
void (*long_wait_observer)(weft_waiter &) = nullptr;
void (*idling_observer)(weft_waiter *, bool) = nullptr;
void (*pause_observer)(std::int64_t, bool) = nullptr;
std::uint64_t last_wait_number = 0;
std::int64_t next_report_ns = 0;
Wait *leader = nullptr; // The wait that sleeps on the transports.
bool leader_is_woken = false;
History totals;

Counter time_stalled{"mpi_stalled_ns", "Time in waits that lasted more than a moment.",
                     WEFT_COUNTS_NANOSECONDS};
Counter sleeps{"mpi_sleeps", "How often a wait gave up polling and slept."};

void (*after_delay)() = nullptr;
QuickWaits quick_waits;
bool (*any_wildcard_is_posted)() = nullptr;

std::vector<Wait *> &stalled_waits() {
  static auto *all = new std::vector<Wait *>;
  return *all;
}

// Sleeps for nap_ns, even if signals arrive. Returns whether an event ended the nap early.
bool take_nap() {
  const std::int64_t end_ns = weft_now() + nap_ns;
  while (!alarm::sleep(nap_ns))
    if (weft_now() >= end_ns) return false;
  return true;
}

// Tells the observer of each stalled wait. Returns the time at which the next report is due, or 0.
// Reporting a wait for many requests is slow, and no peer is served meanwhile, so reports get only
// a small share of the time.
std::int64_t report_stalls(std::int64_t now_ns) {
  constexpr std::int64_t pause_per_report_time = 8;
  // The pause is capped, because a report also seems slow if the process was stopped during it.
  constexpr std::int64_t longest_pause_ns = 500'000'000;
  if (stall_observer == nullptr) return 0;
  if (now_ns < next_report_ns) return next_report_ns;
  std::int64_t deadline_ns = 0;
  for (const Wait *wait : stalled_waits()) {
    const std::int64_t wanted_ns = stall_observer(&wait->waiter(), wait->number());
    if (wanted_ns != 0 && (deadline_ns == 0 || wanted_ns < deadline_ns)) deadline_ns = wanted_ns;
  }
  const std::int64_t end_ns = weft_now();
  next_report_ns = end_ns + std::min(pause_per_report_time * (end_ns - now_ns), longest_pause_ns);
  return deadline_ns;
}

long involuntary_context_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

void yield() {
  {
    const Unlocked unlocked;
    sched_yield();
  }
  if (core.is_crowded() && !*yield_when_idle) core.review_yielding(involuntary_context_switches);
}

void yield_and_time_it() {
  const std::int64_t start_ns = weft_now();
  yield();
  core.note_yield(start_ns, weft_now());
}

bool anything_happened() {
  bool busy = poll();
  busy |= run_deferred();
  totals.busy_polls += busy;
  return busy;
}

// Whether senders on different transports may compete, for a wildcard or in MPI_Waitany.
bool owes_fairness(const weft_waiter &waiter) {
  return waiter.one_suffices || any_wildcard_is_posted == nullptr || any_wildcard_is_posted();
}

// Whether something is due that a quick wait does not do: a yield, the waking of other threads, or
// a check-in with asynchronous progress.
bool owes_whole_wait() {
  return core.yields_at_once() || !stalled_waits().empty() ||
         detail::poll_state.polls_to_check_in == 1;
}

// `has_paused` says that the thread has done nothing but yield or sleep since its last report.
void report_idling(weft_waiter &waiter, bool has_paused) {
  static std::uint64_t last_activity = 0;
  if (idling_observer == nullptr) [[likely]]
    return;
  const std::uint64_t activity = busy_rounds() + totals.busy_polls;
  idling_observer(&waiter, std::exchange(last_activity, activity) == activity || has_paused);
}

// Reporting delays the next poll, so a thread that spins does it only now and then.
void report_spinning(weft_waiter &waiter, std::int64_t now_ns) {
  constexpr std::int64_t interval_ns = 2000;
  static std::int64_t due_ns = 0;
  if (idling_observer == nullptr || now_ns < due_ns) return;
  due_ns = now_ns + interval_ns;
  report_idling(waiter, false);
}

// Touches no memory. A pause instruction or a reading of the clock would be too coarse.
[[gnu::noinline, gnu::aligned(64)]] void spin(std::uint32_t rounds) {
  for (; rounds != 0; --rounds) asm volatile("");
}

float measure_spins_per_ns() {
  constexpr std::uint32_t rounds = 8192;
  std::int64_t shortest_ns = INT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::int64_t start_ns = weft_now();
    spin(rounds);
    shortest_ns = std::min(shortest_ns, weft_now() - start_ns);
  }
  return rounds / static_cast<float>(std::max<std::int64_t>(shortest_ns, rounds / 8));
}

} // namespace

void detail::delay_first_poll() {
  static const float spins_per_ns = measure_spins_per_ns();
  const auto delay_ns = static_cast<float>(std::exchange(poll_state.delay_ns, 0));
  if (core.is_crowded() || core.yields_at_once() || lock_is_shared()) return;
  spin(static_cast<std::uint32_t>(delay_ns * spins_per_ns));
  if (after_delay != nullptr) after_delay();
}

void observe_idling(void (*observer)(weft_waiter *, bool)) { idling_observer = observer; }

void observe_pauses(void (*observer)(std::int64_t, bool)) { pause_observer = observer; }

void observe_stalls(std::int64_t (*observer)(weft_waiter *, std::uint64_t)) {
  stall_observer = observer;
}

bool report_polling(weft_waiter &waiter) {
  return stall_observer != nullptr && stall_observer(&waiter, 0) != 0;
}

void observe_fruitless_tests(int (*observer)(weft_waiter &)) { test_observer = observer; }

void observe_long_waits(void (*observer)(weft_waiter &)) { long_wait_observer = observer; }

const History &history() { return totals; }

void set_crowded(bool crowded) { core.set_crowded(crowded, *yield_when_idle); }

// A program may test after each step of its work, so most tests skip this while nobody is watching.
void detail::after_fruitless_test(weft_waiter &waiter) {
  const int skippable = test_observer != nullptr ? test_observer(waiter) : 0;
  const bool flow_control_watches = report_polling(waiter);
  const bool needs_each =
      flow_control_watches || core.is_crowded() || core.yields_at_once() || lock_is_shared();
  poll_state.unreported_tests = needs_each ? 0 : skippable;
  if (core.yields_after_test(flow_control_watches) || lock_is_wanted()) yield();
}

void ask_about_wildcards(bool (*has_wildcards)()) { any_wildcard_is_posted = has_wildcards; }

// Returns whether the wait is over.
bool detail::try_quick_wait(weft_waiter &waiter) {
  if (owes_fairness(waiter) || owes_whole_wait() || !quick_waits.should_try()) return false;
  --poll_state.polls_to_check_in;
  bool is_done = false;
  for (int polls = 0; polls < QuickWaits::most_polls && !is_done; ++polls) {
    if (poll_first(poll_state.quick_poll_count)) polls += QuickWaits::polls_per_busy_one;
    run_deferred();
    is_done = waiter.done(&waiter);
  }
  quick_waits.note_outcome(is_done);
  return is_done;
}

const std::vector<Wait *> &Wait::stalled() { return stalled_waits(); }

bool Wait::pause(bool busy) {
  if (busy) {
    ++totals.busy_polls;
    policy_.note_busy_poll();
  }
  if (policy_.count_poll() && !core.yields_at_once() && !lock_is_shared()) [[likely]]
    return false;
  return pause_slowly(busy);
}

bool Wait::pause_slowly(bool busy) {
  const bool shared = lock_is_shared();
  if (shared) {
    if (number_ == 0) list_as_stalled();
    // An idle wait must not wake the leader, or two idle waits would keep each other awake.
    if (busy || policy_.is_first_poll() || leader == nullptr) wake_sleepers();
  }
  const std::int64_t now_ns = weft_now();
  core.note_pause(now_ns);
  if (pause_observer != nullptr) pause_observer(now_ns, core.yields_are_slow(now_ns));
  std::int64_t deadline_ns = 0;
  if (policy_.read_clock(now_ns, busy)) {
    if (number_ == 0) list_as_stalled();
    if (now_ns - since_ns_ >= nap_ns) note_length();
    deadline_ns = report_stalls(now_ns);
  }

  switch (policy_.decide(now_ns, busy, core,
                         {.spin_time_ns = (*spin_time).count(),
                          .lock_is_wanted = lock_is_wanted(),
                          .other_threads_wait = shared && stalled_waits().size() > 1})) {
  case WaitPolicy::State::spin: report_spinning(waiter_, now_ns); break;
  case WaitPolicy::State::yield:
    report_idling(waiter_, false);
    yield_and_time_it();
    report_idling(waiter_, true);
    break;
  case WaitPolicy::State::sleep:
    report_idling(waiter_, false);
    if (leader == nullptr)
      sleep_on_transports(deadline_ns);
    else
      sleep_behind_leader();
    core.note_pause_end(weft_now());
  }
  return found_done_;
}

void Wait::sleep_on_transports(std::int64_t deadline_ns) {
  leader = this;
  leader_is_woken = false;
  async::suspend();
  arm_pollers();
  bool woken = false;
  for (const bool napping : {true, false}) {
    woken = anything_happened();
    found_done_ = waiter_.done(&waiter_);
    if (woken || found_done_) break;
    const std::int64_t left_ns =
        deadline_ns == 0 ? -1 : std::max<std::int64_t>(deadline_ns - weft_now(), 0);
    sleeps += napping ? 1 : 0;
    if (!napping) note_length();
    {
      const Unlocked unlocked;
      woken = napping ? take_nap() : alarm::sleep(left_ns);
    }
    report_idling(waiter_, true);
    if (woken) break;
  }
  disarm_pollers();
  async::resume();
  leader = nullptr;
  if (woken) policy_.note_wake_up();
  if (!found_done_) wake_sleepers();
}

void Wait::sleep_behind_leader() {
  wake_sleepers();
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  semaphore_ = &semaphore;
  const std::int64_t long_at_ns = weft_now() + 10 * nap_ns;
  const timespec long_at{long_at_ns / 1'000'000'000, long_at_ns % 1'000'000'000};
  while (semaphore_ != nullptr) {
    if (weft_now() >= long_at_ns) note_length();
    const bool is_long = is_long_;
    const Unlocked unlocked;
    if (is_long)
      sem_wait(&semaphore);
    else
      sem_clockwait(&semaphore, CLOCK_MONOTONIC, &long_at);
  }
  sem_destroy(&semaphore);
  report_idling(waiter_, true);
  policy_.note_wake_up();
}

void Wait::wake() { sem_post(std::exchange(semaphore_, nullptr)); }

void Wait::wake_leader() {
  if (leader != nullptr && !std::exchange(leader_is_woken, true)) alarm::ring();
}

void Wait::wake_sleepers() {
  wake_leader();
  for (Wait *wait : stalled_waits()) {
    if (wait->semaphore_ == nullptr || !wait->waiter_.done(&wait->waiter_)) continue;
    wait->found_done_ = true;
    wait->wake();
  }
}

void Wait::list_as_stalled() {
  number_ = ++last_wait_number;
  call_ = current_call();
  caller_ = nullptr;
  is_long_ = false;
  since_ns_ = weft_now();
  semaphore_ = nullptr;
  stalled_waits().push_back(this);
}

// Marks the wait as long, and records its caller now: only this thread can search its stack, and it
// will be asleep when a report wants to know.
void Wait::note_length() {
  if (number_ == 0 || std::exchange(is_long_, true)) return;
  caller_ = call_site::current();
  if (long_wait_observer != nullptr) long_wait_observer(waiter_);
}

void Wait::unlist() {
  std::erase(stalled_waits(), this);
  const std::int64_t lasted_ns = weft_now() - since_ns_;
  totals.stalled_ns += lasted_ns;
  time_stalled += lasted_ns;
  // If all remaining waits are asleep on their semaphores, one must take over the polling.
  const auto asleep = [](const Wait *wait) { return wait->semaphore_ != nullptr; };
  if (!stalled_waits().empty() &&
      std::all_of(stalled_waits().begin(), stalled_waits().end(), asleep))
    stalled_waits().front()->wake();
}

void wait_long(weft_waiter &waiter) {
  Wait wait(waiter);
  wait.expect_long();
  for (bool busy = false; !waiter.done(&waiter); wait.pause(busy || waiter.done(&waiter))) {
    busy = poll();
    busy |= run_deferred();
  }
}

} // namespace weft::progress

int64_t weft_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void weft_stay_awake() {
  using namespace weft::progress;
  core.stay_awake(weft_now(), (*spin_time).count());
}

void weft_delay_next_poll(uint32_t delay_ns, void (*prepare)()) {
  constexpr std::uint32_t longest_ns = 1500;
  weft::progress::detail::poll_state.delay_ns = std::min(delay_ns, longest_ns);
  weft::progress::after_delay = prepare;
}

void weft_wait(weft_waiter *waiter) {
  weft::progress::wait_until(*waiter, [waiter] { return waiter->done(waiter); });
}

bool weft_test(weft_waiter *waiter) {
  return weft::progress::test_once(*waiter, [waiter] { return waiter->done(waiter); });
}

void weft_outside(void (*work)(void *context), void *context) {
  const weft::progress::Unlocked unlocked;
  work(context);
}
