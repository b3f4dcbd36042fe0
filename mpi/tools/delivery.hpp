// Carries events from where they are raised to a tool's callbacks.
//
// Raising an event only queues it, since the code that raises it may be in the midst of a change,
// or on the service thread. Callbacks run one at a time, on a thread of the program, when it makes
// progress or calls the tool interface. Callbacks that may use all of MPI can run only in calls of
// the tool interface. So their events wait in a source of their own, and each source keeps its
// order.
#pragma once

#include "framework/base/instruments.hpp"
#include "mpi/tools/callbacks.hpp"

#include <array>
#include <memory>

namespace weft::mpi::tools {

struct Source {
  const char *name, *description;
  MPI_T_cb_safety safety; // What it requires of callbacks.
};

inline constexpr std::array<Source, 2> sources{
    {{"progress", "Events for callbacks that restrict their use of MPI. They arrive as MPI waits.",
      MPI_T_CB_REQUIRE_MPI_RESTRICTED},
     {"tool_calls", "Events for callbacks that may use all of MPI. They arrive in MPI_T calls.",
      MPI_T_CB_REQUIRE_NONE}}};

struct Registration {
  struct Handler {
    EventCallback callback;
    void *user_data = nullptr;
  };

  const instruments::EventType *type;
  std::optional<std::uint64_t> context; // The only one that it listens to.
  MPI_T_event_registration handle = nullptr;
  std::map<MPI_T_cb_safety, Handler> handlers;
  DroppedCallback on_dropped;
  std::array<Count, sources.size()> dropped{}; // Since the last event that each source queued.
  bool cancelled = false;
};

struct EventInstance {
  std::shared_ptr<Registration> registration;
  int source;
  std::int64_t time_ns;
  Count dropped_before;
  std::array<std::int64_t, WEFT_MAX_EVENT_FIELDS> values;
};

void subscribe(const std::shared_ptr<Registration> &registration);

// Ends the registration's callbacks, and then calls `done`: at once, unless a callback is running.
void unsubscribe(Registration &registration, FreeCallback done = {}, void *user_data = nullptr);

// Runs the callbacks that are due and that allow this level of safety. Does nothing within a
// callback.
void deliver_events(MPI_T_cb_safety safety);

// The event whose callback is running, or null. Its address is its handle.
const EventInstance *current_event();

} // namespace weft::mpi::tools
