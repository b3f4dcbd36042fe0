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
    constexpr std::size_t most_places = 25; // So a rank loses at most half a second.
    if (call.receive.rank == WEFT_ANY_SOURCE && places_.size() < most_places &&
        places_.insert(call.caller).second)
      Pause().wait();
  }

private:
  struct Pause : weft_waiter {
    Pause()
        : weft_waiter{
              .done = [](weft_waiter *self) { return static_cast<Pause *>(self)->is_over; }} {}
    void wait() {
      timer.start(std::chrono::milliseconds(20));
      weft_wait(this);
    }
    void end() { is_over = true; }

    bool is_over = false;
    Timer<Pause, &Pause::end> timer{*this};
  };

  std::unordered_set<const void *> places_;
};

} // namespace weft::check
