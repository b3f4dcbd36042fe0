#include "framework/progress/service.hpp"

#include "framework/base/report/report.hpp"
#include "framework/progress/alarm.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"
#include "framework/progress/rate_limit.hpp"
#include "framework/progress/timer_descriptor.hpp"

#include <weft/progress.hpp>

#include <weft/peers.h>

#include <sys/epoll.h>
#include <unistd.h>

#include <atomic>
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

  void start(weft_task *task, std::int64_t delay_ns) {
    const std::int64_t now_ns = weft_now(), due_ns = now_ns + delay_ns;
    const std::lock_guard lock(mutex_);
    remove(task);
    due_ns_[task] = due_ns;
    order_.emplace(due_ns, task);
    postponements_.refill(now_ns);
    if (due_ns < armed_ns_) arm(due_ns);
  }

  // Also moves the descriptor's time back, to spare the service thread a wake-up in vain. That is a
  // system call, so it is rate-limited; but it happens often enough that a timer which is started
  // and cancelled for every burst of messages never fires.
  void cancel(weft_task *task) {
    const std::lock_guard lock(mutex_);
    if (remove(task) && earliest_ns() > armed_ns_ && postponements_.spend()) arm(earliest_ns());
  }

  // The earliest task that is due. If none is, the descriptor is set for the next.
  weft_task *due(std::int64_t now_ns) {
    const std::lock_guard lock(mutex_);
    if (earliest_ns() <= now_ns) return order_.begin()->second;
    arm(earliest_ns());
    return nullptr;
  }

private:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  std::int64_t earliest_ns() const { return order_.empty() ? never : order_.begin()->first; }
  void arm(std::int64_t due_ns) { timer_.set(armed_ns_ = due_ns); }

  bool remove(weft_task *task) {
    const auto entry = due_ns_.extract(task);
    return entry && order_.erase({entry.mapped(), task}) != 0;
  }

  std::mutex mutex_;
  TimerDescriptor timer_;
  RateLimit postponements_;
  std::int64_t armed_ns_ = never;
  std::set<std::pair<std::int64_t, weft_task *>> order_;
  std::unordered_map<weft_task *, std::int64_t> due_ns_;
};

std::atomic<pid_t> service_thread_id{0};

// The service thread and its watches. An epoll event names its watch by id and not by address,
// since the watch can be removed before the event is dispatched.
class Service {
public:
  Service() {
    control(EPOLL_CTL_ADD, timers.descriptor(), EPOLLIN, timer_id);
    control(EPOLL_CTL_ADD, async::open(), EPOLLIN, async_timer_id);
    thread_ = start_thread_without_signals([this] { run(); });
    pthread_setname_np(thread_.native_handle(), "weft-service");
  }

  ~Service() {
    async::turn_off();
    stopping_ = true;
    weft_task nothing{};
    timers.start(&nothing, 0);
    {
      const Unlocked unlocked;
      thread_.join();
    }
    async::close();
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
  int eventful_calls = 0; // Of watches and timers, in this round.

private:
  static constexpr std::uint64_t timer_id = 0, async_timer_id = 1;

  void control(int operation, int fd, std::uint32_t events, std::uint64_t id) {
    epoll_event event{.events = events, .data = {.u64 = id}};
    checked(epoll_ctl(epoll_.get(), operation, fd, &event), "watch a descriptor");
  }

  struct Due {
    bool async_timer = false;
    std::span<epoll_event> others;
  };

  // Drops the events that can be settled without the lock.
  Due sift(std::span<epoll_event> events) {
    Due due;
    const auto end = std::remove_if(events.begin(), events.end(), [&](const epoll_event &event) {
      if (event.data.u64 == timer_id) return timers.due(weft_now()) == nullptr;
      if (event.data.u64 == async_timer_id) due.async_timer = async::timer_needs_lock();
      return event.data.u64 == async_timer_id;
    });
    due.others = events.first(end - events.begin());
    return due;
  }

  void run() try {
    service_thread_id = gettid();
    std::array<epoll_event, 64> events{};
    for (;;) {
      const int count = epoll_wait(epoll_.get(), events.data(), events.size(), -1);
      const auto [async_timer_is_due, others] = sift(std::span(events).first(std::max(count, 0)));
      if (!async_timer_is_due && others.empty()) continue;
      const NonOwnerLocked locked;
      if (stopping_) return;
      eventful_calls = 0;
      for (const epoll_event &event : others) dispatch(event);
      if (eventful_calls > 0) async::on_events();
      if (async_timer_is_due) async::on_timer();
      if (eventful_calls > 0 || async_timer_is_due) Wait::wake_leader();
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
        ++eventful_calls;
        task->run(task);
      }
    } else if (const auto found = watches_.find(id); found != watches_.end()) {
      ++eventful_calls;
      found->second.ready(found->second.context, event.events);
    }
  }

  Descriptor epoll_{checked(epoll_create1(EPOLL_CLOEXEC), "make an epoll set")};
  std::unordered_map<std::uint64_t, weft_watch> watches_;
  std::uint64_t last_id_ = async_timer_id;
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
  service_thread_id = 0;
  alarm::close();
}

bool is_service_thread() { return service_thread_id == gettid(); }

} // namespace weft::progress

using weft::progress::service;

weft_watch *weft_watch_add(int fd, uint32_t events, void (*ready)(void *, uint32_t),
                           void *context) {
  return service->add({.fd = fd, .ready = ready, .context = context}, events);
}

void weft_watch_change(weft_watch *watch, uint32_t events) { service->change(*watch, events); }

void weft_watch_remove(weft_watch *watch) { service->remove(*watch); }

void weft_timer_start(weft_task *task, int64_t delay_ns) { service->timers.start(task, delay_ns); }

void weft_found_nothing() { --service->eventful_calls; }

void weft_timer_cancel(weft_task *task) { service->timers.cancel(task); }
