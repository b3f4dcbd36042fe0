#include "framework/progress/service.hpp"

#include "framework/base/report/report.hpp"
#include "framework/progress/alarm.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"

#include <weft/progress.hpp>

#include <weft/peers.h>

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <limits>
#include <mutex>
#include <set>
#include <span>
#include <thread>
#include <unordered_map>

struct weft_watch {
  std::uint64_t id;
  int fd;
  void (*ready)(void *context, std::uint32_t events);
  void *context;
};

namespace weft::progress {
namespace {

using report::checked;

// The pending timers. They have a mutex of their own, so that the service thread can learn that a
// timer was cancelled or moved without taking Weft's lock. The descriptor may fire early, but never
// late.
class Timers {
public:
  int descriptor() const { return timer_.get(); }

  void start(weft_task *task, std::int64_t due_ns) {
    cancel(task);
    const std::lock_guard lock(mutex_);
    due_ns_[task] = due_ns;
    order_.emplace(due_ns, task);
    if (due_ns < armed_ns_) arm(due_ns);
  }

  void cancel(weft_task *task) {
    const std::lock_guard lock(mutex_);
    if (auto entry = due_ns_.extract(task)) order_.erase({entry.mapped(), task});
  }

  // The earliest task that is due. If none is, the descriptor is set for the next.
  weft_task *due(std::int64_t now_ns) {
    const std::lock_guard lock(mutex_);
    if (!order_.empty() && order_.begin()->first <= now_ns) return order_.begin()->second;
    arm(order_.empty() ? never : order_.begin()->first);
    return nullptr;
  }

private:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  void arm(std::int64_t due_ns) {
    constexpr std::int64_t second = 1'000'000'000;
    armed_ns_ = due_ns;
    const itimerspec time{.it_value = {due_ns / second, due_ns % second}};
    timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &time, nullptr);
  }

  std::mutex mutex_;
  Descriptor timer_{checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "make a timer")};
  std::int64_t armed_ns_ = never;
  std::set<std::pair<std::int64_t, weft_task *>> order_;
  std::unordered_map<weft_task *, std::int64_t> due_ns_;
};

// The service thread and its watches. An epoll event names its watch by id and not by address,
// since the watch can be removed before the event is dispatched.
class Service {
public:
  Service() {
    control(EPOLL_CTL_ADD, timers.descriptor(), EPOLLIN, timer_id);
    thread_ = start_thread_without_signals([this] { run(); });
    pthread_setname_np(thread_.native_handle(), "weft-service");
  }

  ~Service() {
    stopping_ = true;
    weft_task nothing{};
    timers.start(&nothing, 1);
    const Unlocked unlocked;
    thread_.join();
  }

  weft_watch *add(weft_watch watch, std::uint32_t events) {
    watch.id = ++last_id_;
    control(EPOLL_CTL_ADD, watch.fd, events, watch.id);
    return &(watches_[watch.id] = watch);
  }

  void change(const weft_watch &watch, std::uint32_t events) {
    control(EPOLL_CTL_MOD, watch.fd, events, watch.id);
  }

  void remove(weft_watch watch) {
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, watch.fd, nullptr);
    watches_.erase(watch.id);
  }

  Timers timers;

private:
  static constexpr std::uint64_t timer_id = 0;

  void control(int operation, int fd, std::uint32_t events, std::uint64_t id) {
    epoll_event event{.events = events, .data = {.u64 = id}};
    checked(epoll_ctl(epoll_.get(), operation, fd, &event), "watch a descriptor");
  }

  void run() try {
    std::array<epoll_event, 64> events{};
    for (;;) {
      const int count = epoll_wait(epoll_.get(), events.data(), events.size(), -1);
      if (count <= 0) continue;
      if (count == 1 && events[0].data.u64 == timer_id && timers.due(weft_now()) == nullptr)
        continue;
      const NonOwnerLocked locked;
      if (stopping_) return;
      for (const epoll_event &event : std::span(events.data(), count)) dispatch(event);
      Wait::wake_leader();
    }
  } catch (const std::bad_alloc &) {
    weft_fatal("rank %d is out of memory", weft_peer_rank(weft_self()));
  }

  void dispatch(const epoll_event &event) {
    const std::uint64_t id = event.data.u64;
    if (id == timer_id) {
      const std::int64_t now_ns = weft_now();
      while (weft_task *task = timers.due(now_ns)) {
        timers.cancel(task);
        task->run(task);
      }
    } else if (const auto found = watches_.find(id); found != watches_.end()) {
      found->second.ready(found->second.context, event.events);
    }
  }

  Descriptor epoll_{checked(epoll_create1(EPOLL_CLOEXEC), "make an epoll set")};
  std::unordered_map<std::uint64_t, weft_watch> watches_;
  std::uint64_t last_id_ = timer_id;
  bool stopping_ = false;
  std::thread thread_;
};

Service *service = nullptr;

} // namespace

void start_service() {
  prepare_lock();
  alarm::open();
  service = new Service;
}

void stop_service() {
  delete service;
  service = nullptr;
  alarm::close();
}

} // namespace weft::progress

using weft::progress::service;

weft_watch *weft_watch_add(int fd, uint32_t events, void (*ready)(void *, uint32_t),
                           void *context) {
  return service->add({.fd = fd, .ready = ready, .context = context}, events);
}

void weft_watch_change(weft_watch *watch, uint32_t events) { service->change(*watch, events); }

void weft_watch_remove(weft_watch *watch) { service->remove(*watch); }

void weft_timer_start(weft_task *task, int64_t delay_ns) {
  service->timers.start(task, weft_now() + delay_ns);
}

void weft_timer_cancel(weft_task *task) { service->timers.cancel(task); }
