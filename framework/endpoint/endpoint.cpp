#include "framework/endpoint/endpoint.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <algorithm>
#include <string_view>

namespace weft::endpoint {
namespace {

// Takes the place of the transport of a peer that has ended.
const weft_btl dead_end{.struct_size = sizeof(weft_btl),
                        .reserve = [](weft_link *, std::size_t) -> void * { return nullptr; }};

// A transport that does not say what its copies are is taken to need both sides for them.
unsigned copies_of(const weft_route &route) {
  const weft_btl &btl = *route.btl;
  if (btl.expose == nullptr) return 0;
  const unsigned possible = (btl.read != nullptr ? WEFT_COPY_ANY_READ : 0) |
                            (btl.write != nullptr ? WEFT_COPY_ANY_WRITE : 0);
  return possible & (btl.copies != nullptr ? btl.copies(route.link)
                                           : WEFT_COPY_TWO_SIDED_READ | WEFT_COPY_TWO_SIDED_WRITE);
}

// Runs `work`, and ends the job if memory runs out: no exception may reach a component, and a
// message cannot be dropped.
template <class Work> auto guarded(const weft_endpoint *to, Work work) try {
  return work();
} catch (const std::bad_alloc &) {
  weft_fatal("rank %d is out of memory for what it sends to rank %d", weft_peer_rank(weft_self()),
             weft_peer_rank(to->peer));
}

Bytes bytes_at(const void *base, std::size_t size) {
  return {static_cast<const std::byte *>(base), size};
}

} // namespace

Endpoint::State Endpoint::state() const {
  if (has_failed) return State::failed;
  if (route.btl == nullptr) return State::unrouted;
  return messages_sent == 0 ? State::connecting : State::ready;
}

void Endpoint::take_route(const weft_route &chosen) {
  route = chosen;
  copies = copies_of(route);
  transport_hash_ = static_cast<std::uint32_t>(std::hash<std::string_view>()(route.name));
}

void Endpoint::fail() {
  if (route.btl == nullptr) route = {.limits = {0, WEFT_MIN_MESSAGE}, .name = "none"};
  route.btl = &dead_end;
  route.link = nullptr;
  copies = 0;
  has_failed = true;
  backlog.drop_messages();
  bulk.abandon();
}

} // namespace weft::endpoint

using weft::endpoint::Endpoint;
using weft::endpoint::guarded;

void weft_endpoint_post(weft_endpoint *to, weft_handler_id handler, const void *header,
                        size_t header_size, const void *payload, size_t size, unsigned flags,
                        weft_level *held) {
  using weft::endpoint::bytes_at;
  const weft_route &route = to->route;
  if (header_size + size > route.limits.max_message && !to->has_failed) [[unlikely]]
    weft_fatal("a component has posted a message of %zu bytes, but btl %s carries at most %zu",
               header_size + size, route.name, route.limits.max_message);
  guarded(to, [=] {
    Endpoint::of(to).backlog.post(handler, bytes_at(header, header_size), bytes_at(payload, size),
                                  flags, held);
  });
}

void weft_endpoint_send_fragments(weft_endpoint *to, weft_handler_id handler,
                                  const weft_buffer *buffer, weft_pipeline plan) {
  for (std::size_t offset = 0; offset < plan.size;) {
    const std::size_t size =
        std::min(offset == 0 ? plan.first_size : plan.fragment_size, plan.size - offset);
    if (!weft_endpoint_send_part(to, handler, "", 0, buffer, offset, size, 0))
      weft_fatal("btl %s has no room for a pipeline that it has planned", to->route.name);
    offset += size;
  }
}

void weft_endpoint_enqueue(weft_endpoint *to, weft_sender *sender) {
  Endpoint::of(to).backlog.enqueue(*sender);
}

void weft_endpoint_dequeue(weft_endpoint *to, weft_sender *sender) {
  Endpoint::of(to).backlog.dequeue(*sender);
}

weft_region weft_expose(weft_endpoint *to, const weft_exposure *exposure) {
  return guarded(to, [=] { return Endpoint::of(to).bulk.expose(*exposure); });
}

const weft_exposure *weft_exposure_of(weft_endpoint *to, uint64_t id) {
  return Endpoint::of(to).bulk.exposure_of(id);
}

void weft_visit_exposures(weft_endpoint *to, void (*visit)(void *, const weft_exposure *),
                          void *context) {
  Endpoint::of(to).bulk.visit_exposures(visit, context);
}

void weft_conceal(weft_endpoint *to, uint64_t id) {
  guarded(to, [=] { Endpoint::of(to).bulk.conceal(id); });
}

bool weft_bulk_read(weft_endpoint *from, weft_bulk *bulk) {
  return weft_bulk_read_rest(from, bulk, 0);
}

bool weft_bulk_read_rest(weft_endpoint *from, weft_bulk *bulk, uint32_t skipped) {
  return guarded(from,
                 [=] { return Endpoint::of(from).bulk.start(*bulk, WEFT_ACCESS_READ, skipped); });
}

bool weft_bulk_write(weft_endpoint *to, weft_bulk *bulk) {
  return guarded(to, [=] { return Endpoint::of(to).bulk.start(*bulk, WEFT_ACCESS_WRITE); });
}
