// Polling, deferred tasks and waiting, inline for the callers inside libweft. The caller of
// everything here holds the lock.
#pragma once

#include "framework/progress/async_progress.hpp"
#include "framework/progress/wait_policy.hpp"

#include <weft/progress.h>

#include <semaphore.h>

#include <array>
#include <cstdint>
#include <vector>

namespace weft::progress {

namespace detail {
// All that a round of polling reads, kept together so that it shares cache lines.
struct PollState {
  static constexpr int max_pollers = 32;
  weft_task *first_task = nullptr;
  std::uint64_t busy_rounds = 0;
  int poll_count = 0;
  // At zero, a poll tells asynchronous progress that the program is here.
  int polls_to_check_in = 1;
  int unreported_tests = 0;   // How many more may skip after_fruitless_test(); see there.
  int quick_poll_count = 0;   // Of the first polls, which are quick. Zero unless slow ones follow.
  std::uint32_t delay_ns = 0; // See weft_delay_next_poll().
  std::array<bool (*)(), max_pollers> polls{};
};
[[gnu::visibility("hidden")]] extern PollState poll_state;
void run_tasks();
void after_fruitless_test(weft_waiter &waiter);
void delay_first_poll();
bool try_quick_wait(weft_waiter &waiter);

// The count is a reference, since a poll may add or remove a poller.
inline bool poll_first(const int &count) {
  bool busy = false;
  for (int index = 0; index < count; ++index) busy |= poll_state.polls[index]();
  if (busy) {
    ++poll_state.busy_rounds;
    poll_state.unreported_tests = 0;
  }
  return busy;
}
} // namespace detail

inline bool has_deferred() { return detail::poll_state.first_task != nullptr; }

// Runs the tasks of weft_defer(). Returns whether there were any.
inline bool run_deferred() {
  if (!has_deferred()) [[likely]]
    return false;
  detail::run_tasks();
  return true;
}

// One round of every poller. Returns whether anything happened.
inline bool poll() {
  if (--detail::poll_state.polls_to_check_in == 0) [[unlikely]]
    async::check_in();
  return detail::poll_first(detail::poll_state.poll_count);
}

// Polls and runs tasks, if asynchronous progress is due to hear from the program. This is for a
// call that synchronises with other ranks, but may end without a poll: those ranks would go on
// taking this one to be computing, and choose slower ways to reach it.
inline void poll_if_due() {
  if (detail::poll_state.polls_to_check_in != 1) [[likely]]
    return;
  poll();
  run_deferred();
}

// Polls until a round finds nothing. The limit is for peers that never stop sending. It exceeds
// the messages in a ring, since a round may take only one from each peer.
inline void poll_while_busy() {
  constexpr int most_rounds = 4096;
  for (int round = 0; round < most_rounds && poll(); ++round) continue;
}

// How many rounds have found something.
inline std::uint64_t busy_rounds() { return detail::poll_state.busy_rounds; }

// One thread's wait, from its first fruitless poll to its end. Between polls it spins, yields or
// sleeps, as its WaitPolicy decides. Only one sleeping thread, the leader, sleeps on the
// transports. The others sleep on semaphores, and whichever thread finds their waiters done wakes
// them.
class Wait {
public:
  explicit Wait(weft_waiter &waiter) : waiter_(waiter) {}
  ~Wait() {
    if (number_ != 0) [[unlikely]]
      unlist();
  }
  Wait(const Wait &) = delete;
  Wait &operator=(const Wait &) = delete;

  // Call this after each poll, which was `busy` if it found something. Returns true if the waiter
  // has been found done meanwhile.
  bool pause(bool busy);

  // Makes this wait sleep without spinning first, for events that take milliseconds.
  void expect_long() { policy_.expect_long(); }

  // The waits that have stopped spinning or have spun for long, for status reports. While the lock
  // is shared, this is every wait.
  static const std::vector<Wait *> &stalled();
  weft_waiter &waiter() const { return waiter_; }
  std::uint64_t number() const { return number_; } // Unique in this process.
  const char *call() const { return call_; }
  // The return address of the call. Null until the wait has lasted a millisecond.
  const void *caller() const { return caller_; }
  std::int64_t since_ns() const { return since_ns_; }

  // These tell sleeping threads that the caller has changed something. The service thread must not
  // run a waiter's `done`, so it wakes only the leader.
  static void wake_sleepers();
  static void wake_leader();

private:
  bool pause_slowly(bool busy);
  void list_as_stalled();
  void note_length();
  void unlist();
  void sleep_on_transports(std::int64_t deadline_ns);
  void sleep_behind_leader();
  void wake();

  weft_waiter &waiter_;
  std::uint64_t number_ = 0; // Zero until this wait is listed in stalled().
  WaitPolicy policy_;
  bool found_done_ = false;
  // These are set when the wait is listed.
  const char *call_;
  const void *caller_;
  bool is_long_;
  std::int64_t since_ns_;
  sem_t *semaphore_; // Set while asleep behind the leader.
};

// Makes progress until `done()`, which is `waiter.done` in a form that can be inlined.
template <class Done>
[[gnu::always_inline]] inline void wait_until(weft_waiter &waiter, Done done) {
  run_deferred();
  if (done()) return;
  if (detail::poll_state.delay_ns != 0) detail::delay_first_poll();
  if (detail::poll_state.quick_poll_count != 0 && detail::try_quick_wait(waiter)) return;
  for (Wait wait(waiter);;) {
    bool busy = poll();
    busy |= run_deferred();
    if (done() || wait.pause(busy)) return;
  }
}

// Polls once. Returns true if that is a whole test, as it usually is: nothing has happened, and no
// observer needs to hear of that. Otherwise the caller must go on with test_once().
[[gnu::always_inline]] inline bool try_idle_test() {
  using detail::poll_state;
  if (poll_state.unreported_tests <= 0 || poll() || has_deferred()) [[unlikely]]
    return false;
  --poll_state.unreported_tests;
  return true;
}

// Handles what has arrived, stopping as soon as `done()`. Returns whether it is.
template <class Done> [[gnu::always_inline]] inline bool test_once(weft_waiter &waiter, Done done) {
  // The limit ends a test during an endless flood, in which each receive posts the next.
  constexpr int max_rounds = 1 << 16;
  run_deferred();
  if (done()) return true;
  if (detail::poll_state.delay_ns != 0) detail::delay_first_poll();
  for (int round = 0; round < max_rounds; ++round) {
    bool busy = poll();
    busy |= run_deferred();
    if (done()) return true;
    if (!busy) break;
  }
  if (--detail::poll_state.unreported_tests < 0) detail::after_fruitless_test(waiter);
  return false;
}

// Totals of this process's waits, for status reports.
struct History {
  std::int64_t stalled_ns = 0;  // Spent in stalled waits that have ended.
  std::uint64_t busy_polls = 0; // Polls that found something but did not end the wait.
};
const History &history();

// Sets the function that is told of stalled waits and fruitless tests, as weft_pml::stalled is. It
// may be null.
void observe_stalls(std::int64_t (*observer)(weft_waiter *waiter, std::uint64_t wait_number));

// Sets the function that answers as weft_pml::has_wildcards does. It may be null.
void ask_about_wildcards(bool (*has_wildcards)());

// Tells the observer of stalls that the program is polling something other than a request. Hang
// reports could not describe that, so they are not told. Returns whether the observer wants to hear
// of the next poll too.
bool report_polling(weft_waiter &waiter);

// Sets the function that is told of each test that finds nothing. It returns how many of the next
// it could do without, if nothing happens meanwhile.
void observe_fruitless_tests(int (*observer)(weft_waiter &waiter));

// The observer is called once for each wait that lasts over a millisecond, on its thread.
void observe_long_waits(void (*observer)(weft_waiter &));

// Sets the function that follows each wait, as weft_tool::waiting does. It may be null.
void observe_idling(void (*observer)(weft_waiter *waiter, bool was_idle));

// Sets the function that is told whenever a wait reads the clock between two polls. It may be null.
void observe_pauses(void (*observer)(std::int64_t now_ns, bool yields_are_slow));

// Says whether this host has more ranks than cores, in which case waits yield at once.
void set_crowded(bool crowded);

// Waits without spinning, for events that take milliseconds. The waiter's `done` may be called
// again after it has returned true.
void wait_long(weft_waiter &waiter);

} // namespace weft::progress
