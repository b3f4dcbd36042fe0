// Decides what a waiting thread does between two polls. These classes read no clock and make no
// system call: wait.cpp tells them what has happened, and carries out what they decide.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::progress {

// What this process has learned about competition for its core. All its waits share one.
class CoreContention {
public:
  // A host is crowded if it has more ranks than cores. `always_yields` is mpi_yield_when_idle.
  void set_crowded(bool crowded, bool always_yields) {
    crowded_ = crowded;
    yields_at_once_ = crowded || always_yields;
  }
  bool is_crowded() const { return crowded_; }

  // Whether even a wait that has only just begun should yield after each fruitless poll.
  bool yields_at_once() const { return yields_at_once_; }

  // Call this after each yield on a crowded host. The other ranks may all be asleep, and yields
  // that give the core to nobody only delay the next poll, so they stop until one finds a taker.
  // `count_switches()` returns how often this thread has lost its core. That takes a system call,
  // so it is asked only now and then while yields are frequent.
  template <class CountSwitches> void review_yielding(CountSwitches count_switches) {
    if (yields_at_once_ && ++yields_ % yields_per_review != 0) return;
    const long switches = count_switches();
    yields_at_once_ = std::exchange(switches_, switches) != switches;
  }

  // A yield to a process that computes loses a whole time slice, whereas a sleeping thread is woken
  // at once. So after a slow yield, waits prefer sleeping for a few times as long as was lost.
  //
  // That does not hold for a rank of a crowded host that computes about as long itself. It has only
  // taken turns with the others, and if they slept, cores would idle for the time that a wake-up
  // takes.
  void note_yield(std::int64_t start_ns, std::int64_t end_ns) {
    constexpr std::int64_t time_slice_ns = 1'500'000, times_the_loss = 4, longest_ns = 16'000'000;
    const std::int64_t lost_ns = end_ns - start_ns;
    note_pause_end(end_ns);
    if (lost_ns < time_slice_ns) return;
    const bool takes_turns = crowded_ && std::exchange(longest_gap_ns_, 0) >= lost_ns / 2;
    if (!takes_turns)
      yields_slow_until_ns_ = start_ns + std::min(times_the_loss * lost_ns, longest_ns);
  }
  // These two tell when a wait pauses between polls. A long time between pauses went in computing.
  void note_pause(std::int64_t now_ns) {
    longest_gap_ns_ = std::max(longest_gap_ns_, now_ns - std::exchange(pause_end_ns_, now_ns));
  }
  void note_pause_end(std::int64_t now_ns) { pause_end_ns_ = now_ns; }
  bool yields_are_slow(std::int64_t now_ns) const { return now_ns < yields_slow_until_ns_; }

  // Keeps waits polling beyond mpi_spin_time while a device works; see weft_stay_awake().
  void stay_awake(std::int64_t now_ns, std::int64_t spin_time_ns) {
    constexpr std::int64_t spin_times = 25, longest_spin_time_ns = 2'000'000;
    if (!crowded_)
      awake_until_ns_ = now_ns + spin_times * std::min(spin_time_ns, longest_spin_time_ns);
  }
  bool stays_awake(std::int64_t now_ns) const { return now_ns < awake_until_ns_; }

  // Whether to yield after a test that has found nothing. A loop that only tests loses little by an
  // occasional yield, and a loop that also computes is spared most context switches. Yields are
  // rarer while flow control is watching, because it recognises a wait by an unbroken run of tests.
  bool yields_after_test(bool flow_control_watches) {
    const unsigned tests_per_yield = flow_control_watches ? 64 : 8;
    return (crowded_ || yields_at_once_) && (++tests_ & (tests_per_yield - 1)) == 0;
  }

  static constexpr unsigned yields_per_review = 64;

private:
  bool crowded_ = false;
  bool yields_at_once_ = false;
  unsigned yields_ = 0, tests_ = 0;
  long switches_ = 0;
  std::int64_t yields_slow_until_ns_ = 0, awake_until_ns_ = 0;
  std::int64_t pause_end_ns_ = 0;
  std::int64_t longest_gap_ns_ = 0; // Between two pauses, since the last slow yield.
};

// Chooses the waits that begin as *quick waits*, which leave out the slow pollers. One poll of a
// socket takes several times as long as a message through shared memory, so a job on many hosts
// would otherwise be slow within each. All waits of a process share one of these.
class QuickWaits {
public:
  // A quick wait lasts for this many polls in vain, about a microsecond with few peers. A poll that
  // finds something may take long, and so counts as several.
  static constexpr int most_polls = 128, polls_per_busy_one = 16;
  // One wait in so many polls everything from its start, so that no transport starves.
  static constexpr unsigned waits_per_full_one = 64;

  // While quick waits keep failing, as when the program waits for other hosts, only a few are
  // tried.
  bool should_try() {
    constexpr unsigned waits_per_trial = 16;
    if (++waits_ % waits_per_full_one == 0) return false;
    return successes_ > 0 || waits_ % waits_per_trial == 1;
  }
  void note_outcome(bool has_ended_the_wait) {
    constexpr int longest_memory = 4;
    successes_ = std::clamp(successes_ + (has_ended_the_wait ? 1 : -1), 0, longest_memory);
  }

private:
  unsigned waits_ = 0;
  int successes_ = 0; // Recent ones, less the failures since.
};

// The state of one wait. It advances with the time for which polls have found nothing:
//
//   spin --after 30 us--> yield --after mpi_spin_time--> sleep
//
// A poll that finds something, or a wake-up, starts that time again.
class WaitPolicy {
public:
  enum class State : std::uint8_t { spin, yield, sleep };

  static constexpr std::int64_t spin_ns = 30'000;
  static constexpr std::uint32_t polls_per_clock_reading = 64;
  static constexpr std::uint32_t polls_per_stall_report = 16 * polls_per_clock_reading;

  // What a decision depends on, apart from the time and the competition for the core.
  struct Circumstances {
    std::int64_t spin_time_ns = 0;   // mpi_spin_time.
    bool lock_is_wanted = false;     // Another thread is waiting for the lock.
    bool other_threads_wait = false; // Other threads of the program are in waits too.
  };

  // Skips spinning and yielding, for events that take milliseconds.
  void expect_long() { is_long_ = true; }

  // Call this before count_poll() if the poll has found something.
  void note_busy_poll() {
    idle_since_ns_ = 0;
    state_ = State::spin;
  }

  // Counts a poll, and returns whether the thread may poll again at once. If not, call read_clock()
  // and then decide(). This is all that a spinning wait runs after most polls.
  bool count_poll() {
    return ++polls_ % polls_per_clock_reading != 0 && state_ == State::spin && !is_long_;
  }
  bool is_first_poll() const { return polls_ == 1; }

  // Stops spinning if polls have found nothing for long enough. Returns whether to report the wait
  // as stalled now. A wait that unrelated traffic keeps spinning is reported too, but less often.
  bool read_clock(std::int64_t now_ns, bool busy) {
    if (idle_since_ns_ == 0) idle_since_ns_ = now_ns;
    const bool spins = busy || (!is_long_ && now_ns - idle_since_ns_ < spin_ns);
    state_ = spins ? State::spin : State::yield;
    return !spins || polls_ % polls_per_stall_report == 0;
  }

  // Returns what the thread should do before its next poll. That is the wait's state, except that a
  // spinning wait yields once if another thread or process needs the lock or the core.
  State decide(std::int64_t now_ns, bool busy, const CoreContention &core,
               const Circumstances &circumstances) {
    if (state_ == State::spin) {
      const bool core_is_wanted = core.yields_at_once() || circumstances.other_threads_wait;
      const bool gives_way = core_is_wanted && !busy && !core.yields_are_slow(now_ns);
      return circumstances.lock_is_wanted || gives_way ? State::yield : State::spin;
    }
    const bool has_polled_enough =
        now_ns - idle_since_ns_ >= circumstances.spin_time_ns && !core.stays_awake(now_ns);
    if (is_long_ || has_polled_enough || core.yields_are_slow(now_ns)) state_ = State::sleep;
    return state_;
  }

  // An event has ended the sleep, so more may follow soon. A time-out does not count.
  void note_wake_up() { idle_since_ns_ = 0; }

  State state() const { return state_; }

private:
  std::int64_t idle_since_ns_ = 0; // Zero if the clock has not been read since the last event.
  std::uint32_t polls_ = 0;
  State state_ = State::spin;
  bool is_long_ = false;
};

} // namespace weft::progress
