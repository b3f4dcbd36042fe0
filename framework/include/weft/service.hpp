// Watches and timers of the service thread that end with their owner.
#pragma once

#include <weft/progress.h>

#include <chrono>
#include <cstdint>
#include <memory>

namespace weft {

struct RemoveWatch {
  void operator()(weft_watch *watch) const { weft_watch_remove(watch); }
};
// Declare it after the descriptor that it watches, so that it is removed first.
using Watch = std::unique_ptr<weft_watch, RemoveWatch>;

// Calls `(owner.*Ready)(events)`.
template <auto Ready, class Owner> Watch watch(Owner &owner, int fd, std::uint32_t events) {
  const auto call = [](void *context, std::uint32_t happened) {
    (static_cast<Owner *>(context)->*Ready)(happened);
  };
  return Watch(weft_watch_add(fd, events, call, &owner));
}

// Calls `(owner.*Due)()`, which may destroy the timer.
template <class Owner, void (Owner::*Due)()> class Timer : weft_task {
public:
  explicit Timer(Owner &owner) : weft_task{fire, nullptr}, owner_(owner) {}
  ~Timer() { cancel(); }
  Timer(const Timer &) = delete;
  Timer &operator=(const Timer &) = delete;

  bool running() const { return running_; }
  void start(std::chrono::nanoseconds delay) {
    running_ = true;
    weft_timer_start(this, delay.count());
  }
  void cancel() {
    if (running_) weft_timer_cancel(this);
    running_ = false;
  }

private:
  static void fire(weft_task *task) {
    auto &timer = static_cast<Timer &>(*task);
    timer.running_ = false;
    (timer.owner_.*Due)();
  }

  Owner &owner_;
  bool running_ = false;
};

} // namespace weft
