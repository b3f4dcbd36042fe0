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

weft_task *last_task = nullptr;
std::array<const weft_poller *, detail::PollState::max_pollers> poller_slots;
std::size_t poller_count = 0;
bool armed = false;

std::span<const weft_poller *> pollers() { return {poller_slots.data(), poller_count}; }

bool is_slow(const weft_poller &poller) {
  return poller.struct_size > offsetof(weft_poller, is_slow) && poller.is_slow;
}

void append_polls(bool slow_ones) {
  for (const weft_poller *poller : pollers())
    if (poller->poll != nullptr && is_slow(*poller) == slow_ones)
      poll_state.polls[poll_state.poll_count++] = poller->poll;
}

void list_polls() {
  poll_state.poll_count = 0;
  append_polls(false);
  const int quick_count = poll_state.poll_count;
  append_polls(true);
  poll_state.quick_poll_count = poll_state.poll_count != quick_count ? quick_count : 0;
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
  for (const weft_poller *poller : pollers())
    if (poller->arm != nullptr) poller->arm();
}

void disarm_pollers() {
  armed = false;
  for (const weft_poller *poller : pollers())
    if (poller->disarm != nullptr) poller->disarm();
}

bool pollers_are_armed() { return armed; }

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
  poller_slots[poller_count++] = poller;
  list_polls();
  if (armed && poller->arm != nullptr) poller->arm();
}

void weft_poller_remove(const weft_poller *poller) {
  const auto all = pollers();
  poller_count = std::remove(all.begin(), all.end(), poller) - all.begin();
  list_polls();
}

bool weft_poll() { return poll(); }
