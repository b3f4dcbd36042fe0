#include "ledger.hpp"

#include <span>

namespace weft::profile {
namespace {

std::uint64_t size_of(const weft_data &data) {
  return data.type != nullptr ? weft_buffer_size(&data.buffer) : 0;
}

weft_peer peer_of(const weft_call &call, std::int32_t rank) {
  return rank >= 0 ? call.context->peers[rank] : anyone;
}

weft_peer both(weft_peer one, weft_peer other) {
  return one == anyone || one == other ? other : other == anyone ? one : everyone;
}

} // namespace

void Ledger::take_collective(const weft_call &call, const weft_collective &collective,
                             CallSite &site, bool is_recorded) {
  site.family = Family::collective;
  if (call.context == nullptr) return;
  latest_collective_.measure(*call.context, collective);
  if (is_recorded && site.role != Role::makes_persistent) count(latest_collective_, site);
}

void Ledger::count(const CollectiveData &data, CallSite &site) {
  site.totals.bytes_sent += data.bytes_sent;
  site.totals.bytes_received += data.bytes_received;
  for (const Block &block : data.blocks) traffic_.add_block(block);
}

// Every new request gets an entry in the table, to replace any that a failed request with the same
// id has left.
weft_peer Ledger::take_call(const weft_call &call, CallSite &site, bool is_recorded) {
  if (call.request_count != 0) return take_requests(call, site, is_recorded);
  if (site.family == Family::collective) {
    if (call.new_request != 0) enter_collective(call.new_request, site);
    return everyone;
  }
  if (site.family <= Family::window_access) return take_other(call, site, is_recorded);
  if (site.role == Role::probes) return take_probe(call);
  if (call.message != 0) return take_matched_receive(call, site, is_recorded);
  if (call.new_request == 0) return take_blocking(call, is_recorded ? &site : nullptr);
  return take_nonblocking(call, site, is_recorded);
}

[[gnu::noinline]] void Ledger::enter_collective(weft_object_id request, const CallSite &site) {
  Operation &operation = operations_.add(request);
  operation.to.peer = everyone;
  operation.is_persistent = site.role == Role::makes_persistent;
  operation.is_active = !operation.is_persistent;
  if (operation.is_persistent)
    operation.extra = std::make_shared<Extra>(Extra{.collective = latest_collective_});
}

[[gnu::flatten]] weft_peer Ledger::take_blocking(const weft_call &call, CallSite *site) {
  weft_peer peer = anyone;
  if (call.send.rank != WEFT_NO_RANK) {
    peer = peer_of(call, call.send.rank);
    count_send({call.context->id, peer, call.send.tag}, size_of(call.send.data), site);
  }
  if (call.receive.rank == WEFT_NO_RANK) return peer;
  const weft_completion &received = *call.completions;
  const weft_peer source = peer_of(call, received.source);
  count_receive(received.size, site);
  if (tracer_ != nullptr)
    tracer_->add_receive({call.context->id, source, received.tag}, ++receives_posted_,
                         site != nullptr);
  return both(peer, source);
}

[[gnu::flatten]] weft_peer Ledger::take_nonblocking(const weft_call &call, CallSite &site,
                                                    bool is_recorded) {
  Operation &operation = operations_.add(call.new_request);
  describe(operation, call, site);
  if (!operation.is_persistent) start(operation, is_recorded ? &site : nullptr);
  return operation.to.peer;
}

void Ledger::count_send(const Envelope &to, std::uint64_t bytes, CallSite *site) {
  if (tracer_ != nullptr) tracer_->add_send(to, site != nullptr);
  if (site == nullptr) return;
  ++site->totals.messages_sent;
  site->totals.bytes_sent += bytes;
  traffic_.add_message(to.peer, bytes);
}

void Ledger::count_receive(std::uint64_t bytes, CallSite *site) {
  if (site == nullptr) return;
  site->totals.bytes_received += bytes;
  ++messages_received_;
}

void Ledger::describe(Operation &operation, const weft_call &call, const CallSite &site) {
  operation.is_persistent = site.role == Role::makes_persistent;
  if (call.send.rank != WEFT_NO_RANK) {
    operation.to = {call.context->id, peer_of(call, call.send.rank), call.send.tag};
    operation.bytes_sent = size_of(call.send.data);
  }
  if (call.receive.rank != WEFT_NO_RANK) {
    operation.receives = true;
    operation.from = {call.context->id, peer_of(call, call.receive.rank)};
    if (call.receive.rank == WEFT_ANY_SOURCE) operation.extra = members_of(*call.context);
  }
  if (call.partitioned_rank != WEFT_NO_RANK) [[unlikely]] {
    operation.receives = site.receives_partitions;
    operation.bytes_sent = call.partitioned_size;
    Envelope &envelope = operation.receives ? operation.from : operation.to;
    envelope = {Envelope::no_context, peer_of(call, call.partitioned_rank)};
  }
}

[[gnu::noinline]] std::shared_ptr<const Ledger::Extra>
Ledger::members_of(const weft_context &context) {
  std::shared_ptr<const Extra> &known = members_[context.id];
  if (!known) known = std::make_shared<Extra>(Extra{{context.peers, context.peers + context.size}});
  return known;
}

void Ledger::start(Operation &operation, CallSite *site) {
  operation.site = site;
  operation.is_active = true;
  // A matched probe has taken its message's place in the order already.
  if (operation.order == 0 || operation.is_persistent) operation.order = ++receives_posted_;
  if (operation.extra && site != nullptr) count(operation.extra->collective, *site);
  if (operation.to.peer >= 0) count_send(operation.to, operation.bytes_sent, site);
}

weft_peer Ledger::complete(Operation &operation, const weft_completion &completion,
                           bool is_recorded) {
  if (!std::exchange(operation.is_active, false) || completion.is_cancelled) return anyone;
  if (!operation.receives) return operation.to.peer;
  count_receive(completion.size, operation.site);
  const bool was_wildcard = operation.extra && completion.source >= 0;
  const weft_peer peer =
      was_wildcard ? operation.extra->members[completion.source] : operation.from.peer;
  if (tracer_ != nullptr)
    tracer_->add_receive({operation.from.context, peer, completion.tag}, operation.order,
                         is_recorded);
  return peer;
}

[[gnu::flatten]] weft_peer Ledger::take_requests(const weft_call &call, CallSite &site,
                                                 bool is_recorded) {
  weft_peer peer = anyone;
  for (const weft_completion &completion : std::span(call.completions, call.completion_count)) {
    Operation *operation = operations_.find(completion.request);
    if (operation == nullptr) continue;
    if (operation->to.peer == everyone) site.family = Family::collective_wait;
    peer = both(peer, complete(*operation, completion, is_recorded));
    if (!operation->is_persistent) operations_.erase(completion.request);
  }
  if (site.role == Role::frees_request) operations_.erase(*call.requests);
  if (site.role != Role::starts) return peer;
  for (const weft_object_id request : std::span(call.requests, call.request_count))
    if (Operation *operation = operations_.find(request)) {
      start(*operation, is_recorded ? &site : nullptr);
      peer = both(peer, operation->to.peer);
    }
  return peer;
}

[[gnu::noinline]] weft_peer Ledger::take_probe(const weft_call &call) {
  if (call.completion_count == 0) return anyone;
  const weft_peer peer = peer_of(call, call.completions->source);
  if (call.message != 0)
    operations_.add(call.message) = {
        .from = {call.context->id, peer}, .order = ++receives_posted_, .receives = true};
  return peer;
}

[[gnu::noinline]] weft_peer Ledger::take_matched_receive(const weft_call &call, CallSite &site,
                                                         bool is_recorded) {
  const Operation *probed = operations_.find(call.message);
  Operation operation = probed != nullptr ? *probed : Operation{};
  operations_.erase(call.message);
  start(operation, is_recorded ? &site : nullptr);
  if (call.completion_count != 0) return complete(operation, *call.completions, is_recorded);
  operations_.add(call.new_request) = operation;
  return anyone;
}

// For windows, files and all else.
[[gnu::noinline]] weft_peer Ledger::take_other(const weft_call &call, CallSite &site,
                                               bool is_recorded) {
  if (call.new_request != 0) operations_.add(call.new_request);
  if (call.freed.handle != 0 && call.context != nullptr) members_.erase(call.context->id);
  if (!is_recorded) return anyone;
  if (call.window == 0) {
    site.totals.bytes_sent += size_of(call.send.data);
    site.totals.bytes_received += size_of(call.receive.data);
    return anyone;
  }
  const weft_peer target = peer_of(call, call.target_rank);
  if (target != anyone) site.family = Family::window_access;
  if (call.target.type == nullptr) return target;
  const std::uint64_t bytes = size_of(call.target);
  site.totals.bytes_sent += site.role == Role::swaps_element ? bytes : size_of(call.send.data);
  if (call.receive.data.type != nullptr) site.totals.bytes_received += bytes;
  traffic_.add_block({target, bytes});
  return target;
}

weft_peer Ledger::awaited_by(const weft_call &call) {
  for (const weft_object_id request : std::span(call.requests, call.request_count))
    if (const Operation *operation = operations_.find(request); operation && operation->is_active)
      return std::max(operation->receives ? operation->from.peer : operation->to.peer, anyone);
  return peer_of(call, call.receive.rank);
}

void Ledger::add_to(Snapshot &snapshot) const {
  snapshot.totals.messages_received = messages_received_;
  traffic_.add_to(snapshot);
}

} // namespace weft::profile
