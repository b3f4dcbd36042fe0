#include "mpi/tools/delivery.hpp"

#include "framework/progress/async_progress.hpp"
#include "mpi/tools/arguments.hpp"

#include <weft/params.hpp>
#include <weft/progress.h>

#include <deque>
#include <functional>
#include <new>

namespace weft::mpi::tools {
namespace {

const Param<int> backlog{
    "mpi_event_backlog",
    16384,
    "Most events of one source that wait for a tool's callbacks. Further ones are dropped.",
    {.minimum = 1, .live = true}};

constexpr int progress_source = 0, tool_calls_source = 1;

// The callback with the lowest level that is enough, or null.
const Registration::Handler *handler_for(const Registration &registration, int source) {
  const auto found = registration.handlers.lower_bound(sources[source].safety);
  return found != registration.handlers.end() ? &found->second : nullptr;
}

int source_for(const Registration &registration) {
  return handler_for(registration, progress_source) != nullptr ? progress_source
                                                               : tool_calls_source;
}

void report_loss(const Registration &registration, int source, Count count) {
  if (count == 0 || registration.cancelled || !registration.on_dropped) return;
  const Registration::Handler *handler = handler_for(registration, source);
  registration.on_dropped(count, registration.handle, source, sources[source].safety,
                          handler != nullptr ? handler->user_data : nullptr);
}

class EventDispatcher : weft_task {
public:
  EventDispatcher() : weft_task{.run = on_progress} {
    instruments::listen([](const weft_event &event, std::span<const std::int64_t> values) {
      the<EventDispatcher>().accept(event, values);
    });
  }

  void subscribe(const std::shared_ptr<Registration> &registration) {
    if (registrations_.empty()) weft_poller_add(&poller_);
    registrations_.push_back(registration);
    registration->type->declaration->heard = true;
  }

  void unsubscribe(Registration &leaving, FreeCallback done, void *user_data) {
    for (const int source : {progress_source, tool_calls_source}) give_up_waiting(leaving, source);
    if (done)
      free_callbacks_.emplace_back([done, user_data, handle = leaving.handle] {
        done(handle, MPI_T_CB_REQUIRE_MPI_RESTRICTED, user_data);
      });
    leaving.cancelled = true;
    const instruments::EventType *type = leaving.type;
    std::erase_if(registrations_, [](const auto &each) { return each->cancelled; });
    type->declaration->heard = std::any_of(registrations_.begin(), registrations_.end(),
                                           [type](const auto &each) { return each->type == type; });
    if (registrations_.empty()) weft_poller_remove(&poller_);
    if (!delivering_) run_free_callbacks();
  }

  void deliver(MPI_T_cb_safety safety) {
    if (std::exchange(delivering_, true)) return;
    drain(progress_source);
    if (safety == MPI_T_CB_REQUIRE_NONE) drain(tool_calls_source);
    delivering_ = false;
    if (!queues_[progress_source].empty()) call_again();
    run_free_callbacks();
  }

  const EventInstance *current() const { return current_; }

private:
  static void on_progress(weft_task *task) {
    auto &dispatcher = static_cast<EventDispatcher &>(*task);
    dispatcher.deferred_ = false;
    on_poll();
  }

  // Delivers from polls too, since a receive from any source that finds a message runs no tasks,
  // and the service thread leaves the callbacks to the program.
  static bool on_poll() {
    auto &dispatcher = the<EventDispatcher>();
    if (!dispatcher.queues_[progress_source].empty() && !progress::async::polls_for_program())
      dispatcher.deliver(MPI_T_CB_REQUIRE_MPI_RESTRICTED);
    return false;
  }

  void call_again() {
    if (!std::exchange(deferred_, true)) weft_defer(this);
  }

  void accept(const weft_event &event, std::span<const std::int64_t> values) {
    EventInstance instance{.time_ns = weft_now()};
    std::copy_n(values.begin(), std::min(values.size(), instance.values.size()),
                instance.values.begin());
    const auto context = static_cast<std::uint64_t>(instance.values[0]);
    for (const auto &registration : registrations_) {
      if (registration->type->declaration != &event || registration->handlers.empty() ||
          registration->context.value_or(context) != context)
        continue;
      instance.registration = registration;
      instance.source = source_for(*registration);
      Count &dropped = registration->dropped[instance.source];
      instance.dropped_before = dropped;
      dropped = enqueue(instance) ? 0 : dropped + 1;
      if (instance.source == progress_source) call_again();
    }
  }

  // Returns false if the event is dropped. No exception may reach the component that raised it.
  bool enqueue(const EventInstance &instance) try {
    auto &queue = queues_[instance.source];
    if (std::cmp_greater_equal(queue.size(), *backlog)) return false;
    queue.push_back(instance);
    return true;
  } catch (const std::bad_alloc &) {
    return false;
  }

  // Delivers the events that are queued now. Those that the callbacks cause wait, so that the loop
  // ends.
  void drain(int source) {
    auto &queue = queues_[source];
    for (std::size_t due = queue.size(); due != 0; --due) {
      const EventInstance instance = std::move(queue.front());
      queue.pop_front();
      hand_over(instance);
    }
    if (!queue.empty()) return;
    // By index, and with a reference, since a handler may add and free registrations.
    for (std::size_t index = 0; index < registrations_.size(); ++index) {
      const std::shared_ptr<Registration> registration = registrations_[index];
      report_loss(*registration, source, std::exchange(registration->dropped[source], 0));
    }
  }

  void give_up_waiting(Registration &leaving, int source) {
    Count lost = std::exchange(leaving.dropped[source], 0);
    for (const EventInstance &instance : queues_[source])
      if (instance.registration.get() == &leaving) lost += 1 + instance.dropped_before;
    report_loss(leaving, source, lost);
  }

  void hand_over(const EventInstance &instance) {
    Registration &registration = *instance.registration;
    report_loss(registration, instance.source, instance.dropped_before);
    if (registration.cancelled) return;
    const Registration::Handler *handler = handler_for(registration, instance.source);
    if (handler == nullptr) return report_loss(registration, instance.source, 1);
    current_ = &instance;
    handler->callback(reinterpret_cast<MPI_T_event_instance>(const_cast<EventInstance *>(current_)),
                      registration.handle, sources[instance.source].safety, handler->user_data);
    current_ = nullptr;
  }

  void run_free_callbacks() {
    for (const auto &callback : std::exchange(free_callbacks_, {})) callback();
  }

  const weft_poller poller_{.struct_size = sizeof(weft_poller), .poll = on_poll};
  std::vector<std::shared_ptr<Registration>> registrations_;
  std::array<std::deque<EventInstance>, sources.size()> queues_;
  std::vector<std::function<void()>> free_callbacks_;
  const EventInstance *current_ = nullptr;
  bool delivering_ = false;
  bool deferred_ = false;
};

} // namespace

void subscribe(const std::shared_ptr<Registration> &registration) {
  the<EventDispatcher>().subscribe(registration);
}

void unsubscribe(Registration &registration, FreeCallback done, void *user_data) {
  the<EventDispatcher>().unsubscribe(registration, done, user_data);
}

void deliver_events(MPI_T_cb_safety safety) { the<EventDispatcher>().deliver(safety); }

const EventInstance *current_event() { return the<EventDispatcher>().current(); }

} // namespace weft::mpi::tools
