// The service thread as the program's stand-in; see weft_stand_in_begin().
//
//   idle --the program polls--> watching --no poll for a while--> on duty
//                                  ^-------the program polls--------'
//
// On duty, it sleeps on the transports as a waiting thread would, and polls them when they wake it.
// It is idle while a thread of the program sleeps on them. It learns of the program's polls by
// being the first of the pollers, so a job that wants no stand-in runs none of this.
#include "framework/endpoint/handlers.hpp"
#include "framework/progress/agenda.hpp"
#include "framework/progress/alarm.hpp"

#include <weft/btl.h>
#include <weft/progress.hpp>

#include <sys/epoll.h>

#include <utility>

namespace weft::progress {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds patience = 1ms;
// The program cannot enter Weft during a shift, so a flood is served with breaks.
constexpr std::chrono::nanoseconds longest_shift = 500us;
// Lets the program in, and a store that raced with arming become visible.
constexpr std::chrono::nanoseconds nap = 100us;
constexpr std::uint64_t polls_per_clock_reading = 64;

class StandIn {
public:
  StandIn() { watch_program(); }
  ~StandIn() { step_down(); }
  StandIn(const StandIn &) = delete;
  StandIn &operator=(const StandIn &) = delete;

  bool on_program_poll() {
    ++polls_;
    if (state_ != State::watching) {
      watch_program();
      return step_down();
    }
    // A timer that keeps being moved never borrows the engine.
    if (polls_ % polls_per_clock_reading == 0 && weft_now() - since_ns_ > patience.count() / 2)
      watch_program();
    return false;
  }

private:
  enum class State { idle, watching, on_duty };

  void watch_program() {
    state_ = State::watching;
    polls_seen_ = polls_;
    since_ns_ = weft_now();
    timer_.start(patience);
  }

  bool step_down() {
    if (std::exchange(alarms_, nullptr)) disarm_pollers();
    return endpoint::handlers::release_held();
  }

  void on_timer() {
    if (state_ == State::on_duty) {
      if (look()) work_shift(0);
    } else if (pollers_are_armed()) {
      state_ = State::idle;
    } else if (polls_ != polls_seen_) {
      watch_program();
    } else {
      state_ = State::on_duty;
      // By edges, since a descriptor that is no transport's stays readable.
      alarms_ = watch<&StandIn::work_shift>(*this, alarm::set_descriptor(), EPOLLIN | EPOLLET);
      work_shift(0);
    }
  }

  void work_shift(std::uint32_t /*events*/) {
    if (pollers_are_armed()) disarm_pollers();
    const std::int64_t end_ns = weft_now() + longest_shift.count();
    while (look() && weft_now() < end_ns) continue;
    arm_pollers();
    look();
    timer_.start(nap);
  }

  static bool look() {
    const endpoint::handlers::Holding holding;
    return poll_transports();
  }

  State state_ = State::idle;
  std::uint64_t polls_ = 0, polls_seen_ = 0;
  std::int64_t since_ns_ = 0;
  Watch alarms_; // Set while on duty.
  Timer<StandIn, &StandIn::on_timer> timer_{*this};
};

StandIn *stand_in = nullptr;
int clients = 0;

const weft_poller poller{.struct_size = sizeof(weft_poller),
                         .poll = [] { return stand_in->on_program_poll(); }};

} // namespace
} // namespace weft::progress

using namespace weft::progress;

void weft_stand_in_begin() {
  if (clients++ != 0) return;
  stand_in = new StandIn;
  add_first_poller(&poller);
}

void weft_stand_in_end() {
  if (--clients != 0) return;
  weft_poller_remove(&poller);
  delete std::exchange(stand_in, nullptr);
}
