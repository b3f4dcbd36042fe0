#include "framework/progress/agenda.hpp"
#include "framework/progress/alarm.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"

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

// Before a wait starts to yield between polls.
constexpr std::int64_t moment_ns = 30'000;
// Long enough for a store that raced with going to sleep to have become visible.
constexpr std::int64_t nap_ns = 1'000'000;
constexpr std::uint32_t pauses_per_clock_reading = 64;
// A wait that other traffic keeps busy is stalled all the same.
constexpr std::uint32_t pauses_per_stall_report = 16 * pauses_per_clock_reading;

bool host_is_crowded = false;
bool yields_at_once = false;
std::int64_t (*stall_observer)(weft_waiter *, std::uint64_t) = nullptr;
std::int64_t sleep_early_until_ns = 0, awake_until_ns = 0;
void (*test_observer)(weft_waiter &) = nullptr;
std::uint64_t last_wait_number = 0;
std::int64_t next_report_ns = 0;
Wait *leader = nullptr; // The one that sleeps on the transports.
bool leader_roused = false;
History past;

Counter time_stalled{"mpi_stalled_ns", "Time in waits that lasted more than a moment.",
                     WEFT_COUNTS_NANOSECONDS};
Counter sleeps{"mpi_sleeps", "How often a wait gave up polling and slept."};

std::vector<Wait *> &enrolled() {
  static auto *all = new std::vector<Wait *>;
  return *all;
}

// Returns whether something woke it. A signal must not cut it short.
bool take_nap() {
  const std::int64_t end_ns = weft_now() + nap_ns;
  while (!alarm::sleep(nap_ns))
    if (weft_now() >= end_ns) return false;
  return true;
}

// Returns the time by which to do so again, or 0. A wait for many requests takes long to look
// through, and answers nobody meanwhile, so reports get only a small share of the time.
std::int64_t report_stalls(std::int64_t now_ns) {
  constexpr std::int64_t pause_per_report_time = 8;
  // A report also seems slow if the process was stopped during it, for however long.
  constexpr std::int64_t longest_pause_ns = 500'000'000;
  if (stall_observer == nullptr) return 0;
  if (now_ns < next_report_ns) return next_report_ns;
  std::int64_t deadline_ns = 0;
  for (const Wait *wait : enrolled()) {
    const std::int64_t wanted_ns = stall_observer(&wait->waiter(), wait->number());
    if (wanted_ns != 0 && (deadline_ns == 0 || wanted_ns < deadline_ns)) deadline_ns = wanted_ns;
  }
  const std::int64_t end_ns = weft_now();
  next_report_ns = end_ns + std::min(pause_per_report_time * (end_ns - now_ns), longest_pause_ns);
  return deadline_ns;
}

// The other ranks of a crowded host may be asleep. If yields give the core to nobody, they only
// delay the next poll.
void review_yielding() {
  constexpr unsigned yields_per_review = 64;
  static unsigned yields = 0;
  static long switches = 0;
  if (yields_at_once && ++yields % yields_per_review != 0) return;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  yields_at_once = std::exchange(switches, usage.ru_nivcsw) != usage.ru_nivcsw;
}

void yield() {
  {
    const Unlocked unlocked;
    sched_yield();
  }
  if (host_is_crowded && !*yield_when_idle) review_yielding();
}

// A yield to a process that computes costs its whole time slice, whereas a sleeper is woken at
// once.
void yield_and_time_it() {
  constexpr std::int64_t time_slice_ns = 1'500'000, lesson_per_loss = 4,
                         longest_lesson_ns = 16'000'000;
  const std::int64_t start_ns = weft_now();
  yield();
  const std::int64_t lost_ns = weft_now() - start_ns;
  if (lost_ns >= time_slice_ns)
    sleep_early_until_ns = start_ns + std::min(lesson_per_loss * lost_ns, longest_lesson_ns);
}

bool anything_happened() {
  bool busy = poll();
  busy |= run_deferred();
  past.busy_polls += busy;
  return busy;
}

} // namespace

void observe_stalls(std::int64_t (*observer)(weft_waiter *, std::uint64_t)) {
  stall_observer = observer;
}

bool report_polling(weft_waiter &waiter) {
  return stall_observer != nullptr && stall_observer(&waiter, 0) != 0;
}

void observe_fruitless_tests(void (*observer)(weft_waiter &)) { test_observer = observer; }

const History &history() { return past; }

void set_crowded(bool crowded) {
  host_is_crowded = crowded;
  yields_at_once = crowded || *yield_when_idle;
}

void detail::after_fruitless_test(weft_waiter &waiter) {
  if (test_observer != nullptr) test_observer(waiter);
  // A loop that only tests loses little by this, and one that also works is spared most switches.
  // Flow control tells a wait from work by a long run of close tests, which a yield would break.
  const unsigned tests_per_yield = report_polling(waiter) ? 64 : 8;
  static unsigned tests = 0;
  if (((host_is_crowded || yields_at_once) && (++tests & (tests_per_yield - 1)) == 0) ||
      lock_is_wanted())
    yield();
}

const std::vector<Wait *> &Wait::stalled() { return enrolled(); }

bool Wait::pause(bool busy) {
  if (busy) {
    ++past.busy_polls;
    idle_since_ns_ = 0;
    resting_ = false;
  }
  if (++pauses_ % pauses_per_clock_reading != 0 && !resting_ && spins_ && !yields_at_once &&
      !lock_is_shared()) [[likely]]
    return false;
  return rest(busy);
}

bool Wait::rest(bool busy) {
  const bool shared = lock_is_shared();
  if (shared) {
    if (number_ == 0) enrol();
    // An idle wait must not rouse the leader, or two of them would keep each other awake.
    if (busy || pauses_ == 1 || leader == nullptr) rouse_sleepers();
  }
  const std::int64_t now_ns = weft_now();
  if (idle_since_ns_ == 0) idle_since_ns_ = now_ns;
  const std::int64_t idle_ns = now_ns - idle_since_ns_;

  resting_ = !busy && (idle_ns >= moment_ns || !spins_);
  std::int64_t deadline_ns = 0;
  if (resting_ || pauses_ % pauses_per_stall_report == 0) {
    if (number_ == 0) enrol();
    deadline_ns = report_stalls(now_ns);
  }

  const bool is_early = idle_ns < (*spin_time).count() || now_ns < awake_until_ns;
  if (!resting_ || (spins_ && is_early && now_ns >= sleep_early_until_ns)) {
    const bool others_need_core = yields_at_once || (shared && enrolled().size() > 1);
    if (resting_ || lock_is_wanted() ||
        (others_need_core && !busy && now_ns >= sleep_early_until_ns))
      yield_and_time_it();
  } else if (leader == nullptr) {
    sleep_on_transports(deadline_ns);
  } else {
    sleep_behind_leader();
  }
  return found_done_;
}

void Wait::sleep_on_transports(std::int64_t deadline_ns) {
  leader = this;
  leader_roused = false;
  arm_pollers();
  bool woken = false;
  for (const bool napping : {true, false}) {
    woken = anything_happened();
    found_done_ = waiter_.done(&waiter_);
    if (woken || found_done_) break;
    const std::int64_t left_ns =
        deadline_ns == 0 ? -1 : std::max<std::int64_t>(deadline_ns - weft_now(), 0);
    sleeps += napping ? 1 : 0;
    const Unlocked unlocked;
    woken = napping ? take_nap() : alarm::sleep(left_ns);
    if (woken) break;
  }
  disarm_pollers();
  leader = nullptr;
  if (woken) idle_since_ns_ = 0;
  if (!found_done_) rouse_sleepers();
}

void Wait::sleep_behind_leader() {
  rouse_sleepers();
  sem_t bed;
  sem_init(&bed, 0, 0);
  bed_ = &bed;
  while (bed_ != nullptr) {
    const Unlocked unlocked;
    sem_wait(&bed);
  }
  sem_destroy(&bed);
  idle_since_ns_ = 0;
}

void Wait::wake() { sem_post(std::exchange(bed_, nullptr)); }

void Wait::rouse_leader() {
  if (leader != nullptr && !std::exchange(leader_roused, true)) alarm::ring();
}

void Wait::rouse_sleepers() {
  rouse_leader();
  for (Wait *wait : enrolled()) {
    if (wait->bed_ == nullptr || !wait->waiter_.done(&wait->waiter_)) continue;
    wait->found_done_ = true;
    wait->wake();
  }
}

void Wait::enrol() {
  number_ = ++last_wait_number;
  call_ = current_call();
  since_ns_ = weft_now();
  bed_ = nullptr;
  enrolled().push_back(this);
}

void Wait::withdraw() {
  std::erase(enrolled(), this);
  const std::int64_t lasted_ns = weft_now() - since_ns_;
  past.stalled_ns += lasted_ns;
  time_stalled += lasted_ns;
  // Somebody must go on polling for the sleepers.
  const auto asleep = [](const Wait *wait) { return wait->bed_ != nullptr; };
  if (!enrolled().empty() && std::all_of(enrolled().begin(), enrolled().end(), asleep))
    enrolled().front()->wake();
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
  constexpr int spins = 25;
  const std::int64_t spin_ns = std::min<weft::Duration>(*spin_time, 2ms).count();
  if (!host_is_crowded) awake_until_ns = weft_now() + spins * spin_ns;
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
