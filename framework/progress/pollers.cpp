// The pollers, and the queue of deferred tasks.
#include "framework/progress/pollers.hpp"

#include "framework/progress/progress.hpp"

#include <weft/report.h>

#include <algorithm>
#include <span>

namespace weft::progress {

detail::PollState detail::poll_state;

namespace {

using detail::poll_state;

struct Slot {
  const weft_poller *poller;
  bool is_transport;
};

weft_task *last_task = nullptr;
std::array<Slot, detail::PollState::max_pollers> poller_slots;
std::size_t poller_count = 0;
bool armed = false;

std::span<Slot> pollers() { return {poller_slots.data(), poller_count}; }

void list_polls() {
  poll_state.poll_count = 0;
  for (const Slot &slot : pollers())
    if (slot.poller->poll != nullptr) poll_state.polls[poll_state.poll_count++] = slot.poller->poll;
}

} // namespace

void detail::run_tasks() {
  while (weft_task *task = poll_state.first_task) {
    poll_state.first_task = task->next;
    task->run(task);
  }
}

void arm_pollers() {
  armed = true;
  for (const Slot &slot : pollers())
    if (slot.poller->arm != nullptr) slot.poller->arm();
}

void disarm_pollers() {
  armed = false;
  for (const Slot &slot : pollers())
    if (slot.poller->disarm != nullptr) slot.poller->disarm();
}

bool pollers_are_armed() { return armed; }

void add_transport(const weft_poller *poller) {
  weft_poller_add(poller);
  pollers().back().is_transport = true;
}

void add_first_poller(const weft_poller *poller) {
  weft_poller_add(poller);
  std::rotate(pollers().begin(), pollers().end() - 1, pollers().end());
  list_polls();
}

bool poll_transports() {
  bool busy = false;
  for (const Slot &slot : pollers())
    if (slot.is_transport) busy |= slot.poller->poll();
  return busy;
}

} // namespace weft::progress

using namespace weft::progress;

void weft_defer(weft_task *task) {
  task->next = nullptr;
  (poll_state.first_task == nullptr ? poll_state.first_task : last_task->next) = task;
  last_task = task;
}

void weft_poller_add(const weft_poller *poller) {
  if (poller_count == poller_slots.size())
    weft_fatal("more than %zu transports and pollers are in use; exclude some components",
               poller_slots.size());
  poller_slots[poller_count++] = {poller, false};
  list_polls();
  if (armed && poller->arm != nullptr) poller->arm();
}

void weft_poller_remove(const weft_poller *poller) {
  const auto all = pollers();
  const auto is_it = [poller](const Slot &slot) { return slot.poller == poller; };
  poller_count = std::remove_if(all.begin(), all.end(), is_it) - all.begin();
  list_polls();
}

bool weft_poll() { return poll(); }
