// Polling, deferred tasks and waiting, inline for the callers inside libweft.
// Everything here needs the engine.
#pragma once

#include <weft/progress.h>

#include <semaphore.h>

#include <array>
#include <cstdint>
#include <vector>

namespace weft::progress {

namespace detail {
struct Agenda {
  static constexpr int max_pollers = 32;
  weft_task *first_task = nullptr;
  std::uint64_t busy_rounds = 0;
  int poll_count = 0;
  std::array<bool (*)(), max_pollers> polls{};
};
[[gnu::visibility("hidden")]] extern Agenda agenda;
void run_tasks();
void after_fruitless_test(weft_waiter &waiter);
} // namespace detail

// Returns whether there were any.
inline bool run_deferred() {
  if (detail::agenda.first_task == nullptr) [[likely]]
    return false;
  detail::run_tasks();
  return true;
}

// One round of every poller. Returns whether anything happened.
inline bool poll() {
  bool busy = false;
  for (int index = 0; index < detail::agenda.poll_count; ++index)
    busy |= detail::agenda.polls[index]();
  detail::agenda.busy_rounds += busy;
  return busy;
}

// How many rounds have found something.
inline std::uint64_t busy_rounds() { return detail::agenda.busy_rounds; }

// What a thread does between the polls of one wait: it spins, then yields, then sleeps.
// Of the threads that sleep, one does so on the transports, and wakes the others when they are
// done.
class Wait {
public:
  explicit Wait(weft_waiter &waiter) : waiter_(waiter) {}
  ~Wait() {
    if (number_ != 0) [[unlikely]]
      withdraw();
  }
  Wait(const Wait &) = delete;
  Wait &operator=(const Wait &) = delete;

  // Returns true if the waiter has been found done meanwhile.
  bool pause(bool busy);

  // Makes this wait sleep without spinning first, for events that take milliseconds.
  void expect_long() { spins_ = false; }

  // The waits that have lasted more than a moment, for status reports.
  static const std::vector<Wait *> &stalled();
  weft_waiter &waiter() const { return waiter_; }
  std::uint64_t number() const { return number_; } // Unique in this process.
  const char *call() const { return call_; }
  std::int64_t since_ns() const { return since_ns_; }

  // Tells sleeping threads that this one has changed something. The service thread, which must not
  // run a waiter's code, tells only the leader.
  static void rouse_sleepers();
  static void rouse_leader();

private:
  bool rest(bool busy);
  void enrol();
  void withdraw();
  void sleep_on_transports(std::int64_t deadline_ns);
  void sleep_behind_leader();
  void wake();

  weft_waiter &waiter_;
  std::uint64_t number_ = 0; // Zero until enrolled among the stalled.
  std::int64_t idle_since_ns_ = 0;
  std::uint32_t pauses_ = 0;
  bool spins_ = true;
  bool resting_ = false;
  bool found_done_ = false;
  // These are set on enrolment.
  const char *call_;
  std::int64_t since_ns_;
  sem_t *bed_; // Set while asleep behind the leader.
};

// Makes progress until `done()`, which is `waiter.done` in a form that can be inlined.
template <class Done>
[[gnu::always_inline]] inline void wait_until(weft_waiter &waiter, Done done) {
  run_deferred();
  if (done()) return;
  for (Wait wait(waiter);;) {
    bool busy = poll();
    busy |= run_deferred();
    if (done() || wait.pause(busy)) return;
  }
}

// Handles what has arrived, stopping as soon as `done()`. Returns whether it is.
template <class Done> bool test_once(weft_waiter &waiter, Done done) {
  // Only a peer that sends as fast as we receive, to receives that renew themselves, gets this far.
  constexpr int max_rounds = 1 << 16;
  run_deferred();
  if (done()) return true;
  for (int round = 0; round < max_rounds; ++round) {
    bool busy = poll();
    busy |= run_deferred();
    if (done()) return true;
    if (!busy) break;
  }
  detail::after_fruitless_test(waiter);
  return false;
}

// What this process's waiting has come to, for status reports.
struct History {
  std::int64_t stalled_ns = 0;  // In waits that have ended and lasted more than a moment.
  std::uint64_t busy_polls = 0; // Of waits that went on afterwards.
};
const History &history();

// Told of stalled waits and fruitless tests, as in weft_pml::stalled. May be null.
void observe_stalls(std::int64_t (*observer)(weft_waiter *waiter, std::uint64_t wait_number));

// The program seems to poll something other than a request, which hang reports could not describe.
// Tells only the observer of stalls, and returns whether that wants to hear of the next poll too.
bool report_polling(weft_waiter &waiter);

// Told of each test that finds nothing.
void observe_fruitless_tests(void (*observer)(weft_waiter &waiter));

// Whether this host has more ranks than cores, so that waits should yield at once.
void set_crowded(bool crowded);

// For events that take milliseconds. The waiter may be asked again after it has said yes.
void wait_long(weft_waiter &waiter);

} // namespace weft::progress
