#include "framework/status/test_loop.hpp"

#include "framework/base/report/call_site.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"
#include "framework/status/describe.hpp"

#include <weft/tool.h>

#include <ctime>
#include <utility>

namespace weft::status {
namespace {

constexpr std::int64_t look_interval_ns = 50'000'000;
// Tests that are further apart make no loop.
constexpr std::int64_t longest_interval_ns = 2'000'000'000;
constexpr int most_skipped = 31; // Of the tests of a fast loop, between two that are looked at.

// The latest time at which a fruitless test was described. "Quiet" means that nothing has arrived.
struct Look {
  std::int64_t time_ns = -longest_interval_ns;
  std::int64_t interval_ns = longest_interval_ns; // Since the one before.
  std::int64_t quiet_since_ns = 0;
  std::int64_t tested_ns_when_quiet = 0;
  std::uint64_t busy_rounds = 0;
} last_look;
WaitInfo last_test;
const void *last_tests_caller = nullptr;

bool timing = false;
std::int64_t tested_ns = 0;
std::int64_t counts_as_wait_after_ns = INT64_MAX;

std::int64_t read_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void look(weft_waiter &waiter, std::int64_t now_ns) {
  const std::int64_t interval_ns = now_ns - last_look.time_ns;
  const bool quiet =
      interval_ns < longest_interval_ns && progress::busy_rounds() == last_look.busy_rounds;
  last_look = {.time_ns = now_ns,
               .interval_ns = interval_ns,
               .quiet_since_ns = quiet ? last_look.quiet_since_ns : now_ns,
               .tested_ns_when_quiet = quiet ? last_look.tested_ns_when_quiet : tested_ns,
               .busy_rounds = progress::busy_rounds()};
  last_test = describe(waiter, progress::current_call());
  last_tests_caller = call_site::current();
}

// Counts the time since the last test as waiting, unless the thread computed in it. Processor time
// tells computing from yielding, sleeping and being preempted. Returns how many of the next tests
// need no timing: a run of them may be timed as one, as long as it stays too short for computing.
int time_since_last_test() {
  constexpr std::int64_t spin_ns = 10'000, waking_ns = 100'000, longest_nap_ns = 100'000'000;
  struct Mark {
    std::int64_t time_ns, processor_ns;
    std::uint64_t busy_rounds;
    int skipped;
  };
  thread_local Mark last{};
  const std::int64_t now_ns = weft_now();
  const std::int64_t gap_ns = now_ns - last.time_ns;
  // Reading the processor time is a system call, so a short gap is taken to have used all of it.
  const bool spun = gap_ns < spin_ns;
  const Mark now{now_ns, spun ? last.processor_ns + gap_ns : read_ns(CLOCK_THREAD_CPUTIME_ID),
                 progress::busy_rounds(),
                 gap_ns < spin_ns / 4 ? std::min(2 * last.skipped + 1, most_skipped) : 0};
  const Mark before = std::exchange(last, now);
  if (now.busy_rounds == before.busy_rounds && gap_ns < longest_nap_ns &&
      now.processor_ns - before.processor_ns < std::clamp(gap_ns / 4, spin_ns, waking_ns))
    tested_ns += gap_ns;
  return now.skipped;
}

// While tests come faster than the coarse clock ticks, most need not be looked at.
int on_fruitless_test(weft_waiter &waiter) {
  static std::int64_t last_reading_ns = 0;
  const int skippable = timing ? time_since_last_test() : most_skipped;
  const std::int64_t now_ns = read_ns(CLOCK_MONOTONIC_COARSE);
  if (now_ns - last_look.time_ns >= look_interval_ns) look(waiter, now_ns);
  return std::exchange(last_reading_ns, now_ns) == now_ns ? skippable : 0;
}

} // namespace

void follow_tests() { progress::observe_fruitless_tests(on_fruitless_test); }

std::optional<WaitInfo> test_in_vain() {
  const std::int64_t now_ns = read_ns(CLOCK_MONOTONIC_COARSE);
  const bool overdue = now_ns - last_look.time_ns > 2 * (last_look.interval_ns + look_interval_ns);
  if (overdue || last_look.interval_ns >= longest_interval_ns) return std::nullopt;
  WaitInfo test = last_test;
  test.place = weft_place_of(last_tests_caller);
  test.number = last_look.quiet_since_ns;
  test.duration_ns = now_ns - last_look.quiet_since_ns;
  return test;
}

// A program that works between its tests is not blocked.
bool counts_as_wait(const WaitInfo &test) {
  return test.duration_ns >= counts_as_wait_after_ns &&
         tested_ns - last_look.tested_ns_when_quiet >= test.duration_ns / 4 * 3;
}

void time_tests() { timing = true; }

std::int64_t time_tested_ns() { return tested_ns; }

} // namespace weft::status

void weft_count_polling_as_waiting(int64_t after_ns) {
  weft::status::counts_as_wait_after_ns = after_ns;
  weft::status::time_tests();
}
