#include "framework/endpoint/handlers.hpp"

#include "framework/endpoint/table.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <array>
#include <deque>
#include <map>
#include <vector>

namespace weft::endpoint::handlers {
namespace {

using Handlers = std::array<weft_handler, 256>;

Handlers all;
Handlers anywhere; // Those that may also run on the service thread.
Handlers current;  // A copy of one of those two, so that a delivery need not ask which thread runs.

// Whether a handler's messages pass through endpoints, and not just between two transports.
std::array<bool, 256> is_counted;

std::array<void *(*)(weft_peer, std::size_t), 256> destinations;

struct Held {
  weft_handler_id handler;
  std::vector<std::byte> bytes;
};

// Messages that the service thread has taken from a transport, and that wait for a thread of the
// program. The clients' own flow control bounds them, and the pml's limit on leads. Never
// destroyed, since a program may use MPI as it exits.
std::map<weft_peer, std::deque<Held>> &held() {
  static auto *by_sender = new std::map<weft_peer, std::deque<Held>>;
  return *by_sender;
}

[[gnu::noinline]] weft_turn hold(weft_peer from, weft_handler_id handler, const void *message,
                                 std::size_t size) {
  if (all[handler] == nullptr)
    weft_fatal("rank %d got a message from rank %d for handler %d, which it does not have; do all "
               "ranks load the same components?",
               weft_peer_rank(weft_self()), weft_peer_rank(from), handler);
  const auto *bytes = static_cast<const std::byte *>(message);
  held()[from].push_back({handler, {bytes, bytes + size}});
  return WEFT_TURN_GOES_ON;
}

[[gnu::noinline]] weft_turn deliver_first(weft_peer from, weft_handler_id handler,
                                          const void *message, std::size_t size) {
  of(from);
  return weft_btl_deliver(from, handler, message, size);
}

void refuse_second_owner(weft_handler_id id, weft_handler handler) {
  if (all[id] != nullptr && all[id] != handler)
    weft_fatal("two handlers want the id %d; a component's own must lie from 32 to 255, and differ "
               "from those of other components",
               id);
}

bool belongs_to_core(weft_handler_id id) { return id >= 13 && id <= 15; }

void give_turn(weft_peer sender, std::deque<Held> &messages) {
  for (weft_turn turn = WEFT_TURN_GOES_ON; turn == WEFT_TURN_GOES_ON && !messages.empty();
       messages.pop_front()) {
    const Held &message = messages.front();
    turn = weft_btl_deliver(sender, message.handler, message.bytes.data(), message.bytes.size());
  }
}

} // namespace

Holding::Holding() { current = anywhere; }
Holding::~Holding() { current = all; }

bool release_held() {
  const bool any = !held().empty();
  while (!held().empty()) {
    for (auto &[sender, messages] : held()) give_turn(sender, messages);
    std::erase_if(held(), [](const auto &entry) { return entry.second.empty(); });
  }
  return any;
}

void forget() {
  all = anywhere = current = {};
  is_counted = {};
  destinations = {};
}

} // namespace weft::endpoint::handlers

using namespace weft::endpoint::handlers;

void weft_handle(weft_handler_id id, weft_handler handler) {
  if (belongs_to_core(id)) refuse_second_owner(id, handler);
  all[id] = current[id] = handler;
  anywhere[id] = nullptr;
}

void weft_handle_anywhere(weft_handler_id id, weft_handler handler) {
  if (belongs_to_core(id)) refuse_second_owner(id, handler);
  all[id] = current[id] = anywhere[id] = handler;
}

void weft_endpoint_handle(weft_handler_id id, weft_handler handler, unsigned flags) {
  refuse_second_owner(id, handler);
  ((flags & WEFT_HANDLE_ANYWHERE) != 0 ? weft_handle_anywhere : weft_handle)(id, handler);
  is_counted[id] = true;
}

void weft_endpoint_place(weft_handler_id id, void *(*destination)(weft_peer, size_t)) {
  destinations[id] = destination;
}

// The receiver cannot tell while earlier messages have yet to reach it.
void *weft_btl_destination(weft_peer from, weft_handler_id handler, size_t size) {
  if (destinations[handler] == nullptr || current[handler] == nullptr || !held().empty())
    return nullptr;
  return destinations[handler](from, size);
}

weft_turn weft_btl_deliver(weft_peer from, weft_handler_id handler, const void *message,
                           size_t size) {
  if (current[handler] == nullptr) [[unlikely]]
    return hold(from, handler, message, size);
  weft_endpoint *endpoint = weft::endpoint::existing(from);
  if (endpoint == nullptr) [[unlikely]]
    return deliver_first(from, handler, message, size);
  endpoint->messages_received += is_counted[handler];
  return current[handler](from, message, size);
}
