#pragma once

#include "tools/mpiexec/system.hpp"

#include <sys/epoll.h>

#include <chrono>
#include <functional>
#include <map>

namespace weft::mpiexec {

// Sleeps until a descriptor is ready or a timer is due. It belongs to one thread.
// A handler may find nothing to read, and may add or remove any handler, itself included.
class EventLoop {
public:
  using Handler = std::function<void()>;
  using Clock = std::chrono::steady_clock;

  EventLoop();

  // The handler also runs when the other end has been closed.
  void watch(int descriptor, Handler on_ready, std::uint32_t events = EPOLLIN);
  void unwatch(int descriptor);

  void after(Clock::duration delay, Handler handler);
  void every(Clock::duration period, const Handler &handler);

  // Runs handlers until one of them calls `stop`.
  void run();
  void stop() { stopped_ = true; }

private:
  int milliseconds_to_next_timer() const;
  void run_due_timers();

  Descriptor epoll_;
  std::map<int, Handler> watches_;
  std::multimap<Clock::time_point, Handler> timers_;
  bool stopped_ = false;
};

// Lets any thread have a loop run a handler. Notifications that come close together may run it only
// once.
class Notifier {
public:
  Notifier(EventLoop &loop, EventLoop::Handler on_notify);
  void notify() const;

private:
  Descriptor event_;
};

} // namespace weft::mpiexec
