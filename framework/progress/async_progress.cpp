#include "framework/progress/async_progress.hpp"

#include "framework/progress/alarm.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/pollers.hpp"
#include "framework/progress/progress.hpp"
#include "framework/progress/rate_limit.hpp"
#include "framework/progress/takeover_delay.hpp"
#include "framework/progress/timer_descriptor.hpp"

#include <weft/btl.h>
#include <weft/params.hpp>

#include <sys/epoll.h>

#include <cfenv>
#include <climits>

namespace weft::progress::async {
namespace {

using namespace std::chrono_literals;

const Param<bool> enabled{"mpi_async_progress", true,
                          "Let the service thread advance large transfers, collectives, windows "
                          "and files while the program is outside MPI."};
const Param<Duration> takeover_delay{
    "mpi_async_progress_delay",
    1ms,
    "How long the program may go without polling before the service thread takes its place. It is "
    "five times as long after many operations that were each waited for immediately.",
    {.minimum = Duration(1us).count(), .maximum = Duration(1h).count()}};

Counter takeovers{"mpi_async_takeovers", "How often the service thread took the program's place."};
Counter time_serving{"mpi_async_ns", "Time for which the service thread polled in that place.",
                     WEFT_COUNTS_NANOSECONDS};

enum class State {
  off, // By the parameter, or since there is no service thread.
  idle,
  watching,
  serving,
  suspended
};

// These are not in AsyncProgress, because they may outlast it. The service thread reads the state
// without the lock.
std::atomic<State> state{State::off};
int outstanding = 0;
int program_code_holders = 0;

State current_state() { return state.load(std::memory_order_relaxed); }
void enter(State next) { state.store(next, std::memory_order_relaxed); }

void check_in_after(int polls) { detail::poll_state.polls_to_check_in = polls; }

class AsyncProgress {
public:
  AsyncProgress() {
    fegetmode(&floating_point_mode);
    enter(*enabled ? State::idle : State::off);
  }
  ~AsyncProgress() { stop(State::off); }
  AsyncProgress(const AsyncProgress &) = delete;
  AsyncProgress &operator=(const AsyncProgress &) = delete;

  void watch_program() {
    const std::int64_t now_ns = weft_now();
    leave_transports();
    enter(State::watching);
    stops_.refill(now_ns);
    start_delay(now_ns);
    checked_in_ns_ = now_ns;
    check_in_after(polls_per_check_in_ = 1);
  }

  // Stops the timer, so that a program that computes with nothing outstanding takes no wake-up.
  // That is a system call, so in a tight loop of short operations the timer is left to check_in().
  void on_all_work_ended() {
    if (current_state() == State::watching && stops_.spend()) stop(State::idle);
  }

  // Schedules a poll for new work, since the call that has started it need not poll, and no
  // transport would wake this thread for it.
  void on_work_while_serving() {
    if (due_ns_ == 0 && !polls_for_program) set_timer(weft_now() + delay_.shortest_ns());
  }

  void stop(State next) {
    leave_transports();
    if (std::exchange(due_ns_, 0) != 0) timer_.stop();
    enter(next);
    check_in_after(INT_MAX);
  }

  void check_in() {
    if (current_state() == State::watching) return put_off_timer();
    if (current_state() != State::serving || polls_for_program) return check_in_after(INT_MAX);
    outstanding != 0 ? watch_program() : stop(State::idle);
  }

  // While the program is in a call, asking for the lock would only slow that call down.
  bool timer_needs_lock() const {
    if (!timer_.take_expiry()) return false;
    if (current_state() != State::watching || !owner_is_in_call()) return true;
    timer_.set(weft_now() + delay_.longest_ns());
    return false;
  }

  void on_timer() {
    if (current_state() == State::serving) {
      due_ns_ = 0;
      if (in_programs_place(make_progress)) return serve();
      if (const std::int64_t due_ns = on_idleness != nullptr ? on_idleness() : 0) set_timer(due_ns);
    } else if (current_state() == State::watching) {
      // timer_needs_lock() may have overwritten a later time that the program had just set.
      if (weft_now() < due_ns_) return set_timer(due_ns_);
      outstanding != 0 ? take_over() : stop(State::idle);
    }
  }

  // Polls for as long as that finds something, and then sleeps on the transports again.
  void serve() {
    // The pause finds any message that has raced with arming the transports.
    constexpr std::int64_t nap_ns = 100'000;
    if (pollers_are_armed()) disarm_pollers();
    in_programs_place(poll_in_burst);
    if (outstanding == 0) return stop(State::idle);
    arm_pollers();
    const bool has_more = in_programs_place(make_progress) && !lock_is_contended();
    if (outstanding == 0) return stop(State::idle);
    set_timer(weft_now() + (has_more ? 0 : nap_ns));
  }

  std::int64_t longest_delay_ns() const { return delay_.longest_ns(); }
  int timer_descriptor() const { return timer_.get(); }

  femode_t floating_point_mode{};
  bool polls_for_program = false;
  std::atomic<bool> *serving_flag = nullptr;
  std::int64_t (*on_idleness)() = nullptr;

private:
  void set_timer(std::int64_t due_ns) { timer_.set(due_ns_ = due_ns); }

  void start_delay(std::int64_t now_ns) {
    const std::int64_t delay_ns = delay_.next_ns();
    set_timer(now_ns + delay_ns);
    put_off_ns_ = now_ns + delay_ns / 2;
  }

  // Paces the check-ins at a few for each delay, however fast the program polls, since each reads
  // the clock.
  void put_off_timer() {
    constexpr int most_polls_per_check_in = 64, check_ins_per_delay = 16;
    const std::int64_t now_ns = weft_now();
    const std::int64_t gap_ns = now_ns - std::exchange(checked_in_ns_, now_ns);
    if (outstanding != 0) delay_.note_absence(gap_ns);
    const bool is_early = gap_ns < delay_.shortest_ns() / check_ins_per_delay;
    polls_per_check_in_ = is_early ? std::min(2 * polls_per_check_in_, most_polls_per_check_in) : 1;
    check_in_after(polls_per_check_in_);
    if (now_ns < put_off_ns_) return;
    outstanding != 0 ? start_delay(now_ns) : stop(State::idle);
  }

  void take_over() {
    takeovers += 1;
    delay_.note_absence(delay_.shortest_ns());
    enter(State::serving);
    show_serving(true);
    // Every watch leads to serve(), so this one has nothing to do. It is edge-triggered, since a
    // descriptor that no transport drains stays readable.
    alarms_.reset(weft_watch_add(
        alarm::set_descriptor(), EPOLLIN | EPOLLET, [](void *, std::uint32_t) {}, nullptr));
    serve();
  }

  void leave_transports() {
    if (!std::exchange(alarms_, nullptr)) return;
    show_serving(false);
    if (pollers_are_armed()) disarm_pollers();
  }

  void show_serving(bool is_serving) const {
    if (serving_flag != nullptr) serving_flag->store(is_serving, std::memory_order_relaxed);
  }

  // Runs `work` in the program's place. The program's next poll then ends the serving.
  bool in_programs_place(bool (*work)()) {
    const std::int64_t start_ns = weft_now();
    fenv_t unused;
    fesetmode(&floating_point_mode);
    feholdexcept(&unused); // A trap would kill the process, since this thread blocks all signals.
    polls_for_program = true;
    const bool result = work();
    polls_for_program = false;
    check_in_after(1);
    time_serving += weft_now() - start_ns;
    return result;
  }

  static bool make_progress() {
    const bool busy = poll();
    return (program_code_holders == 0 && run_deferred()) || busy;
  }

  // Stops in time for the program, and this thread's watches, to get a turn. Returns whether the
  // last poll has found anything.
  static bool poll_in_burst() {
    // The next fragment of a transfer often comes sooner than a wake-up would take.
    constexpr std::int64_t linger_ns = 20'000, longest_burst_ns = 500'000;
    const std::int64_t start_ns = weft_now();
    for (std::int64_t busy_ns = start_ns;;) {
      const bool busy = make_progress();
      const std::int64_t now_ns = weft_now();
      if (busy) busy_ns = now_ns;
      if (outstanding == 0 || now_ns - busy_ns > linger_ns ||
          now_ns - start_ns > longest_burst_ns || lock_is_contended())
        return busy;
    }
  }

  TakeoverDelay delay_{(*takeover_delay).count()};
  TimerDescriptor timer_;   // Watching, it ends the delay. Serving, it asks for one more poll.
  std::int64_t due_ns_ = 0; // Zero while the timer is not set.
  std::int64_t checked_in_ns_ = 0, put_off_ns_ = 0;
  int polls_per_check_in_ = 1;
  RateLimit stops_;
  Watch alarms_; // Set while serving.
};

AsyncProgress *async_progress = nullptr;

// A peer's interrupt counts as outstanding work for a while, since the message that it wants
// answered may still be on its way.
bool is_interrupted = false;
weft_task end_interrupt{.run = [](weft_task *) {
  is_interrupted = false;
  weft_stand_in_end();
}};

} // namespace

ProgramCodeInTasks::ProgramCodeInTasks() { ++program_code_holders; }

ProgramCodeInTasks::~ProgramCodeInTasks() { --program_code_holders; }

void adopt_floating_point_mode() { fegetmode(&async_progress->floating_point_mode); }

bool polls_for_program() { return async_progress != nullptr && async_progress->polls_for_program; }

void turn_off() { async_progress->stop(State::off); }

void observe_idleness(std::int64_t (*observer)()) { async_progress->on_idleness = observer; }

void show_serving_in(std::atomic<bool> *flag) { async_progress->serving_flag = flag; }

void check_in() {
  async_progress != nullptr ? async_progress->check_in() : check_in_after(INT_MAX);
}

void suspend() {
  if (current_state() != State::off) async_progress->stop(State::suspended);
}

void resume() {
  if (current_state() != State::suspended) return;
  outstanding != 0 ? async_progress->watch_program() : enter(State::idle);
}

int open() {
  async_progress = new AsyncProgress;
  return async_progress->timer_descriptor();
}

void close() {
  if (is_interrupted) end_interrupt.run(&end_interrupt);
  delete std::exchange(async_progress, nullptr);
}

bool timer_needs_lock() { return async_progress->timer_needs_lock(); }

void on_timer() { async_progress->on_timer(); }

void on_events() {
  if (current_state() == State::serving) async_progress->serve();
}

} // namespace weft::progress::async

using namespace weft::progress::async;

void weft_stand_in_begin() {
  ++outstanding;
  if (current_state() == State::idle)
    async_progress->watch_program();
  else if (current_state() == State::serving)
    async_progress->on_work_while_serving();
}

void weft_stand_in_end() {
  if (--outstanding == 0 && async_progress != nullptr) async_progress->on_all_work_ended();
}

void weft_btl_interrupted() {
  constexpr std::chrono::nanoseconds time_to_arrive = 20ms;
  if (current_state() == State::off) return;
  if (!std::exchange(is_interrupted, true)) weft_stand_in_begin();
  weft_timer_start(&end_interrupt, async_progress->longest_delay_ns() + time_to_arrive.count());
}
