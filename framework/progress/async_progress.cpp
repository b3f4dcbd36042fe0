// Asynchronous progress: the service thread polls the transports while the program computes. See
// weft_stand_in_begin().
//
//   idle --the program polls--> watching --no poll for a while--> active
//                                  ^-------the program polls--------'
//
// While active, the service thread sleeps on the transports as a waiting thread would, and polls
// them when they wake it. It is idle while a thread of the program sleeps on them. It learns of the
// program's polls through a poller of its own, so a job that does not ask for asynchronous progress
// runs none of this.
#include "framework/endpoint/handlers.hpp"
#include "framework/progress/alarm.hpp"
#include "framework/progress/pollers.hpp"

#include <weft/btl.h>
#include <weft/progress.hpp>

#include <sys/epoll.h>

#include <utility>

namespace weft::progress {
namespace {

using namespace std::chrono_literals;

// How long the program must have gone without polling before the service thread takes over.
constexpr std::chrono::nanoseconds takeover_delay = 1ms;
// The program cannot enter Weft while the service thread polls, so a flood is served in bursts.
constexpr std::chrono::nanoseconds longest_burst = 500us;
// The pause after a burst. It lets the program in, and the poll after it finds any message that
// raced with arming the transports.
constexpr std::chrono::nanoseconds nap = 100us;
constexpr std::uint64_t polls_per_clock_reading = 64;

class AsyncProgress {
public:
  AsyncProgress() { watch_program(); }
  ~AsyncProgress() { hand_back_to_program(); }
  AsyncProgress(const AsyncProgress &) = delete;
  AsyncProgress &operator=(const AsyncProgress &) = delete;

  bool on_program_poll() {
    ++polls_;
    if (state_ != State::watching) {
      watch_program();
      return hand_back_to_program();
    }
    // Postpone the timer before it fires, so that the service thread has no need to take the lock.
    if (polls_ % polls_per_clock_reading == 0 &&
        weft_now() - since_ns_ > takeover_delay.count() / 2)
      watch_program();
    return false;
  }

private:
  enum class State { idle, watching, active };

  void watch_program() {
    state_ = State::watching;
    polls_seen_ = polls_;
    since_ns_ = weft_now();
    timer_.start(takeover_delay);
  }

  bool hand_back_to_program() {
    if (std::exchange(alarms_, nullptr)) disarm_pollers();
    return endpoint::handlers::release_held();
  }

  void on_timer() {
    if (state_ == State::active) {
      if (poll_once()) poll_in_burst(0);
    } else if (pollers_are_armed()) {
      state_ = State::idle;
    } else if (polls_ != polls_seen_) {
      watch_program();
    } else {
      state_ = State::active;
      // The watch is edge-triggered, since a descriptor that no transport drains stays readable.
      alarms_ =
          watch<&AsyncProgress::poll_in_burst>(*this, alarm::set_descriptor(), EPOLLIN | EPOLLET);
      poll_in_burst(0);
    }
  }

  void poll_in_burst(std::uint32_t /*events*/) {
    if (pollers_are_armed()) disarm_pollers();
    const std::int64_t end_ns = weft_now() + longest_burst.count();
    while (poll_once() && weft_now() < end_ns) continue;
    arm_pollers();
    poll_once();
    timer_.start(nap);
  }

  static bool poll_once() {
    const endpoint::handlers::Holding holding;
    return poll_transports();
  }

  State state_ = State::idle;
  std::uint64_t polls_ = 0, polls_seen_ = 0;
  std::int64_t since_ns_ = 0;
  Watch alarms_; // Set while active.
  Timer<AsyncProgress, &AsyncProgress::on_timer> timer_{*this};
};

AsyncProgress *async_progress = nullptr;
int clients = 0;

const weft_poller poller{.struct_size = sizeof(weft_poller),
                         .poll = [] { return async_progress->on_program_poll(); }};

} // namespace
} // namespace weft::progress

using namespace weft::progress;

void weft_stand_in_begin() {
  if (clients++ != 0) return;
  async_progress = new AsyncProgress;
  add_first_poller(&poller);
}

void weft_stand_in_end() {
  if (--clients != 0) return;
  weft_poller_remove(&poller);
  delete std::exchange(async_progress, nullptr);
}
