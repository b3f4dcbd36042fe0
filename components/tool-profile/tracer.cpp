#include "tracer.hpp"

#include <weft/peers.h>

#include <algorithm>
#include <utility>

namespace weft::profile {

using Kind = TraceRecord::Kind;

TraceRecord Tracer::record_of_call(SiteId site, pthread_t thread, std::int64_t start_ns,
                                   std::int64_t end_ns) {
  return {.kind = Kind::call,
          .site = site,
          .thread = threads_.try_emplace(thread, threads_.size()).first->second,
          .time_ns = start_ns,
          .duration_or_order = std::max<std::int64_t>(end_ns - start_ns, 2)};
}

void Tracer::add_call(SiteId site, std::int64_t start_ns, std::int64_t end_ns) {
  if (is_full()) return void(++calls_dropped_);
  --room_;
  records_.push_back(latest_call_ = record_of_call(site, pthread_self(), start_ns, end_ns));
}

void Tracer::add_send(const Envelope &envelope, bool is_recorded) {
  add_message(Kind::send, envelope, 0, is_recorded);
}

void Tracer::add_receive(const Envelope &envelope, std::int64_t order, bool is_recorded) {
  add_message(Kind::receive, envelope, order, is_recorded);
}

// An arrow leads from the start of the call that sends to the end of the one that completes the
// receive. A viewer finds those calls by time, so both ends lie inside them.
void Tracer::add_message(Kind kind, const Envelope &envelope, std::int64_t order,
                         bool is_recorded) {
  if (is_full() || envelope.context == Envelope::no_context || envelope.peer < 0 ||
      weft_peer_is_guest(envelope.peer))
    return;
  const auto [entry, is_new] = counts_.try_emplace(envelope);
  const std::uint64_t number = (kind == Kind::send ? entry->second.sent : entry->second.received)++;
  // A new count takes room too, or a paused program could fill the memory with its tags.
  if (is_recorded || is_new) --room_;
  if (!is_recorded) return;
  const std::int64_t into_call_ns = kind == Kind::send ? 0 : latest_call_.duration_or_order - 1;
  records_.push_back({kind, latest_call_.site, latest_call_.thread,
                      latest_call_.time_ns + into_call_ns, order, envelope.context, envelope.peer,
                      envelope.tag, number});
}

void Tracer::move_to(Snapshot &snapshot) {
  snapshot.trace = std::exchange(records_, {});
  snapshot.totals.calls_not_traced = calls_dropped_;
}

} // namespace weft::profile
