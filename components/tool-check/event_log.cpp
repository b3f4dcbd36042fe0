#include "event_log.hpp"

#include <algorithm>

namespace weft::check {
namespace {

using namespace std::chrono_literals;

// For batches of events to rank 0, and for its acknowledgements.
constexpr weft_handler_id handler = 255;
EventLog *the_log = nullptr;

// Reads the event that follows its index in the variant, and moves past it.
template <std::size_t Index = 0> Event read(std::size_t index, std::span<const std::byte> &bytes) {
  if constexpr (Index + 1 < std::variant_size_v<Event>)
    if (index != Index) return read<Index + 1>(index, bytes);
  std::variant_alternative_t<Index, Event> event{};
  std::memcpy(&event, bytes.data(), sizeof event);
  bytes = bytes.subspan(sizeof event);
  return event;
}

} // namespace

EventLog::EventLog(std::function<void(weft_peer, const Event &)> take) : take_(std::move(take)) {
  the_log = this;
  const weft_handler on_message = [](weft_peer from, const void *message, std::size_t size) {
    the_log->receive(from, {static_cast<const std::byte *>(message), size});
    return WEFT_TURN_GOES_ON;
  };
  weft_endpoint_handle(handler, on_message, WEFT_HANDLE_ANYWHERE);
}

CallId EventLog::id_of(const weft_call &call) {
  const auto [place, is_new] = calls_.try_emplace({call.caller, call.name}, calls_.size());
  if (is_new) {
    DefineCall definition{.place = weft_place_of(call.caller)};
    std::string_view(call.name).copy(definition.name.data(), definition.name.size() - 1);
    add(definition);
  }
  return place->second;
}

const void *EventLog::caller_of(CallId call) const {
  return std::ranges::find(calls_, call, &decltype(calls_)::value_type::second)->first.first;
}

TextId EventLog::id_of(std::string_view text) {
  if (const auto found = texts_.find(text); found != texts_.end()) return found->second;
  DefineText definition{};
  text.copy(definition.text.data(), definition.text.size() - 1);
  add(definition);
  return texts_.emplace(text, texts_.size()).first->second;
}

// A mistake is often followed by a crash, so it is told at once.
void EventLog::report(Check check, std::string_view problem, CallId first, CallId second) {
  if (!is_enabled(check) || !reported_.emplace(check, first, second).second) return;
  add(LocalFinding{check, id_of(problem), first, second});
  if (weft_self() != 0) flush_at_once();
}

void EventLog::make_room(std::size_t size) {
  if (batch_.size() + size > batch_limit_) flush();
  if (!timer_.running()) timer_.start(20ms);
}

void EventLog::flush() {
  constexpr std::size_t longest_batch = 16 << 10;
  weft_endpoint *to = weft_endpoint_to(0);
  batch_limit_ = std::min(to->route.limits.max_message, longest_batch);
  ++unacknowledged_;
  weft_endpoint_post(to, handler, "", 0, batch_.data(), batch_.size(), 0, nullptr);
  batch_.clear();
}

// Sends the batch, and interrupts rank 0 so that it takes the events even if it is computing.
void EventLog::flush_at_once() {
  if (batch_.empty()) return weft_found_nothing();
  flush();
  weft_endpoint_interrupt(weft_endpoint_to(0));
}

void EventLog::receive(weft_peer from, std::span<const std::byte> message) {
  if (weft_self() != 0) return void(--unacknowledged_);
  while (!message.empty()) {
    const auto index = static_cast<std::size_t>(message.front());
    message = message.subspan(1);
    take_(from, read(index, message));
  }
  weft_endpoint_post(weft_endpoint_to(from), handler, "", 1, nullptr, 0, 0, nullptr);
}

void EventLog::keep_pace() {
  constexpr std::size_t window = 512;
  if (unacknowledged_ > window) await_acknowledgements(window / 2);
}

void EventLog::finish() {
  add(Finished{});
  if (!batch_.empty()) flush();
  timer_.cancel();
  await_acknowledgements(0);
}

// Interrupts rank 0 again and again meanwhile, since it may be computing and an interrupt makes it
// poll only for a moment.
void EventLog::await_acknowledgements(std::size_t most_missing) {
  struct Waiter : weft_waiter, weft_task {
    const std::size_t *missing;
    std::size_t most_missing;
  } waiter{{.done =
                [](weft_waiter *self) {
                  const auto &waiter = *static_cast<Waiter *>(self);
                  return *waiter.missing <= waiter.most_missing;
                }},
           {.run =
                [](weft_task *self) {
                  weft_endpoint_interrupt(weft_endpoint_to(0));
                  weft_timer_start(self, std::chrono::nanoseconds(50ms).count());
                }},
           &unacknowledged_,
           most_missing};
  weft_timer_start(&waiter, std::chrono::nanoseconds(5ms).count());
  weft_wait(&waiter);
  weft_timer_cancel(&waiter);
}

} // namespace weft::check
