#include "framework/endpoint/handlers.hpp"

#include "framework/endpoint/table.hpp"
#include "framework/progress/async_progress.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <array>

namespace weft::endpoint::handlers {
namespace {

std::array<weft_handler, 256> all;

// Whether a handler's messages pass through endpoints, and not just between two transports.
std::array<bool, 256> is_counted;

std::array<void *(*)(weft_peer, std::size_t), 256> destinations;

[[noreturn, gnu::cold]] void fail_for_lack_of(weft_handler_id handler, weft_peer from) {
  weft_fatal("rank %d got a message from rank %d for handler %d, which it does not have; do all "
             "ranks load the same components?",
             weft_peer_rank(weft_self()), weft_peer_rank(from), handler);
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

} // namespace

void forget() {
  all = {};
  is_counted = {};
  destinations = {};
}

} // namespace weft::endpoint::handlers

using namespace weft::endpoint::handlers;

void weft_handle(weft_handler_id id, weft_handler handler) {
  weft_log("btl", 1, "handler %d needs a thread of the program, so asynchronous progress is off",
           id);
  weft::progress::async::turn_off();
  weft_handle_anywhere(id, handler);
}

void weft_handle_anywhere(weft_handler_id id, weft_handler handler) {
  if (belongs_to_core(id)) refuse_second_owner(id, handler);
  all[id] = handler;
}

void weft_endpoint_handle(weft_handler_id id, weft_handler handler, unsigned flags) {
  refuse_second_owner(id, handler);
  ((flags & WEFT_HANDLE_ANYWHERE) != 0 ? weft_handle_anywhere : weft_handle)(id, handler);
  is_counted[id] = true;
}

void weft_endpoint_place(weft_handler_id id, void *(*destination)(weft_peer, size_t)) {
  destinations[id] = destination;
}

void *weft_btl_destination(weft_peer from, weft_handler_id handler, size_t size) {
  return destinations[handler] != nullptr ? destinations[handler](from, size) : nullptr;
}

weft_turn weft_btl_deliver(weft_peer from, weft_handler_id handler, const void *message,
                           size_t size) {
  if (all[handler] == nullptr) [[unlikely]]
    fail_for_lack_of(handler, from);
  weft_endpoint *endpoint = weft::endpoint::existing(from);
  if (endpoint == nullptr) [[unlikely]]
    return deliver_first(from, handler, message, size);
  endpoint->messages_received += is_counted[handler];
  return all[handler](from, message, size);
}
