// Makes races show. Left alone, a receive from any source nearly always takes the sender that the
// program's author had in mind, since the others are still on their way. So the first such receive
// at each place in the program waits a moment. Later ones then find several senders' messages, and
// Weft serves those in turn. A program that is right for every order notices nothing.
#pragma once

#include <weft/progress.hpp>
#include <weft/tool.h>

#include <unordered_set>

namespace weft::check {

class WildcardPause {
public:
  // May wait, and lets other threads call meanwhile.
  void before(const weft_call &call) {
    const bool has_rivals = call.context != nullptr && call.context->size > 2;
    if (call.receive.rank == WEFT_ANY_SOURCE && has_rivals && !places_.contains(call.caller) &&
        can_afford_another()) {
      places_.insert(call.caller);
      Pause().wait();
    }
  }

private:
  static constexpr std::chrono::nanoseconds length = std::chrono::milliseconds(20);

  // After the first two, pauses take at most a twentieth of the time.
  bool can_afford_another() const {
    return (std::ssize(places_) - 1) * 20 * length.count() <= weft_now() - began_ns_;
  }

  struct Pause : weft_waiter {
    Pause()
        : weft_waiter{
              .done = [](weft_waiter *self) { return static_cast<Pause *>(self)->is_over; }} {}
    void wait() {
      timer.start(length);
      weft_wait(this);
    }
    void end() { is_over = true; }

    bool is_over = false;
    Timer<Pause, &Pause::end> timer{*this};
  };

  std::int64_t began_ns_ = weft_now();
  std::unordered_set<const void *> places_; // Those that have had their pause.
};

} // namespace weft::check
