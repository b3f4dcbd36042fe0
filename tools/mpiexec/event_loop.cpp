#include "tools/mpiexec/event_loop.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace weft::mpiexec {

EventLoop::EventLoop() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "create an event queue")) {}

void EventLoop::watch(int descriptor, Handler on_ready, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event), "watch a descriptor");
  watches_[descriptor] = std::move(on_ready);
}

void EventLoop::unwatch(int descriptor) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
  watches_.erase(descriptor);
}

void EventLoop::after(Clock::duration delay, Handler handler) {
  timers_.emplace(Clock::now() + delay, std::move(handler));
}

void EventLoop::every(Clock::duration period, const Handler &handler) {
  after(period, [this, period, handler] {
    handler();
    every(period, handler);
  });
}

void EventLoop::run() {
  std::array<epoll_event, 64> events{};
  while (!stopped_) {
    const int count =
        epoll_wait(epoll_.get(), events.data(), events.size(), milliseconds_to_next_timer());
    if (count < 0 && errno != EINTR) checked(count, "wait for events");
    for (int i = 0; i < count && !stopped_; ++i) {
      const auto found = watches_.find(events.at(i).data.fd);
      if (found == watches_.end()) continue;
      const Handler handler = found->second; // A copy, since it may remove itself.
      handler();
    }
    run_due_timers();
  }
}

int EventLoop::milliseconds_to_next_timer() const {
  using std::chrono::milliseconds;
  if (timers_.empty()) return -1;
  const auto left = std::chrono::ceil<milliseconds>(timers_.begin()->first - Clock::now());
  return static_cast<int>(std::clamp<milliseconds>(left, {}, std::chrono::hours(1)).count());
}

void EventLoop::run_due_timers() {
  while (!stopped_ && !timers_.empty() && timers_.begin()->first <= Clock::now())
    timers_.extract(timers_.begin()).mapped()();
}

Notifier::Notifier(EventLoop &loop, EventLoop::Handler on_notify)
    : event_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an event")) {
  loop.watch(event_.get(), [event = event_.get(), on_notify = std::move(on_notify)] {
    eventfd_t count = 0;
    if (eventfd_read(event, &count) == 0) on_notify();
  });
}

void Notifier::notify() const { eventfd_write(event_.get(), 1); }

} // namespace weft::mpiexec
