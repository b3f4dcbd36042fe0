#include "transfers.hpp"

namespace weft::check {
namespace {

// Other jobs have checkers of their own.
bool is_in_job(const weft_call &call, std::int32_t rank) {
  return rank == WEFT_ANY_SOURCE ||
         (rank != WEFT_NO_RANK && !weft_peer_is_guest(call.context->peers[rank]));
}

} // namespace

// ---- Describing ----

Transfers::Receive Transfers::receive_of(const weft_call &call) {
  const weft_context &context = *call.context;
  const bool names_sender = call.receive.rank != WEFT_ANY_SOURCE;
  Receive receive{.pattern = {context.id,
                              names_sender ? context.peers[call.receive.rank] : WEFT_ANY_SOURCE,
                              call.receive.tag},
                  .is_nondeterministic = is_nondeterministic_ || !names_sender};
  if (names_sender) return receive;
  auto &peers = peers_[context.id];
  if (!peers)
    peers = std::make_shared<std::vector<weft_peer>>(context.peers, context.peers + context.size);
  receive.peers = peers;
  return receive;
}

Transfers::Operation Transfers::describe(const weft_call &call, const Procedure &procedure) {
  Operation operation{.call = log_.id_of(call),
                      .is_persistent = procedure.is_persistent,
                      .is_buffered = procedure.is_buffered};
  if (is_in_job(call, call.send.rank))
    operation.send = {{.context = call.context->id,
                       .peer = call.context->peers[call.send.rank],
                       .tag = call.send.tag,
                       .call = operation.call,
                       .amount = amount_of(call.send.data, log_)},
                      procedure.is_synchronous};
  if (auto probed = probed_.extract(call.message)) {
    order_.end(probed.mapped().pattern, probed.mapped().position);
    operation.receive = std::move(probed.mapped());
  } else if (is_in_job(call, call.receive.rank)) {
    operation.receive = receive_of(call);
  }
  if (weft_type *type = call.receive.data.type; type != nullptr && operation.receive) {
    weft_type_retain(type);
    operation.receive->type.reset(type);
    operation.receive->count = call.receive.data.buffer.count;
  }
  return operation;
}

// A matched probe takes its message then and there, whenever that is received.
void Transfers::note_probe(const weft_call &call, const Procedure &procedure) {
  if (call.completion_count == 0 || !is_in_job(call, call.completions->source)) return;
  const ReceiveOrder::Pattern found{call.context->id, call.context->peers[call.completions->source],
                                    call.completions->tag};
  const bool is_wildcard = call.receive.rank == WEFT_ANY_SOURCE;
  races_.note_probe(found, is_wildcard ? std::optional(log_.id_of(call)) : std::nullopt);
  is_nondeterministic_ |= procedure.is_nonblocking_probe || is_wildcard;
  if (call.message == 0) return;
  order_.post(found, ++next_position_);
  probed_[call.message] = {
      .pattern = found, .is_nondeterministic = is_nondeterministic_, .position = next_position_};
}

// ---- Starting and ending ----

void Transfers::start(Operation &operation, bool is_nonblocking) {
  operation.is_active = true;
  if (operation.send) {
    operation.send->position = ++next_position_;
    log_.add(*operation.send);
  }
  if (std::optional<Receive> &receive = operation.receive) {
    if (receive->position == 0 || operation.is_persistent) receive->position = ++next_position_;
    order_.post(receive->pattern, receive->position);
    races_.post(receive->pattern, receive->position, operation.call);
  }
  if (is_nonblocking && !operation.uses.empty())
    operation.buffers = buffers_.add(
        operation.is_persistent ? operation.uses : std::move(operation.uses), operation.call);
}

void Transfers::complete(Operation &operation, const weft_completion &completion, CallId call,
                         bool has_waited) {
  if (!std::exchange(operation.is_active, false)) return;
  const auto note = [&](Position position, bool is_held_up) {
    log_.add(Completed{position, next_position_ + 1, call,
                       has_waited && is_held_up && !is_nondeterministic_});
  };
  buffers_.complete(operation.buffers, call);
  if (operation.collective) note(*operation.collective, true);
  if (operation.send) note(operation.send->position, !operation.is_buffered);
  if (operation.send && completion.is_cancelled) log_.add(LostTrack{operation.send->context});
  if (!operation.receive) return;

  const Receive &receive = *operation.receive;
  order_.end(receive.pattern, receive.position);
  if (completion.is_cancelled || completion.source == WEFT_NO_RANK) return;
  const weft_peer peer =
      receive.peers ? receive.peers->at(completion.source) : receive.pattern.peer;
  races_.complete(receive.pattern, {receive.pattern.context, peer, completion.tag},
                  receive.position, operation.call);
  if (weft_peer_is_guest(peer)) return;
  Amount amount{.size = completion.size, .signature = WEFT_ANY_SIGNATURE};
  if (weft_type *type = receive.type.get())
    amount = {completion.size, weft_type_signature(type, completion.size), receive.count,
              log_.id_of(weft_type_name(type))};
  order_.add(
      {{receive.position, receive.pattern.context, peer, completion.tag, operation.call, amount},
       receive.is_nondeterministic});
  note(receive.position, true);
  is_nondeterministic_ |= receive.pattern.peer == WEFT_ANY_SOURCE;
}

// The program will not learn how it ends.
void Transfers::abandon(Operation &operation) {
  if (!std::exchange(operation.is_active, false)) return;
  buffers_.forget(operation.buffers);
  if (operation.send)
    log_.add(Completed{operation.send->position, next_position_ + 1, operation.call, false});
  if (!operation.receive) return;
  order_.end(operation.receive->pattern, operation.receive->position);
  log_.add(LostTrack{operation.receive->pattern.context});
}

// ---- Calls ----

void Transfers::update_requests(const weft_call &call, const Procedure &procedure) {
  using enum Procedure::OnRequests;
  for (const weft_completion &completion : std::span(call.completions, call.completion_count)) {
    const auto found = requests_.find(completion.request);
    if (found == requests_.end()) continue;
    complete(found->second, completion, log_.id_of(call), procedure.waits);
    is_nondeterministic_ |= !procedure.waits;
    if (!found->second.is_persistent && !procedure.keeps_requests) requests_.erase(found);
  }
  if (procedure.on_requests == nothing && !call.failed) return;
  for (const weft_object_id request : std::span(call.requests, call.request_count)) {
    const auto found = requests_.find(request);
    if (found == requests_.end()) continue;
    Operation &operation = found->second;
    if (procedure.on_requests == cancels) {
      operation.is_cancelled = true;
      if (operation.receive) races_.cancel(operation.receive->pattern, operation.receive->position);
    } else if (procedure.on_requests == starts && !call.failed) {
      buffers_.check(operation.uses, operation.call);
      start(operation, true);
    } else { // The request is freed, or the call has failed and may or may not have completed it.
      if (!call.failed && operation.is_active && operation.receive && !operation.is_cancelled)
        log_.report(Check::freed_receive, "the request of a pending receive is freed",
                    operation.call, log_.id_of(call));
      abandon(operation);
      if (!operation.is_persistent || !call.failed) requests_.erase(found);
    }
  }
}

void Transfers::leave(const weft_call &call, const Procedure &procedure,
                      std::optional<CollectiveCall> collective, PendingBuffers::Id access) {
  const bool has_message =
      call.send.rank != WEFT_NO_RANK || call.receive.rank != WEFT_NO_RANK || call.message != 0;
  if (call.freed.handle != 0 && !call.failed)
    std::erase_if(peers_, [](const auto &each) { return each.second.use_count() == 1; });
  if (call.request_count != 0) {
    update_requests(call, procedure);
  } else if (procedure.probes) {
    note_probe(call, procedure);
  } else if (call.failed && has_message) {
    if (call.context != nullptr) log_.add(LostTrack{call.context->id});
  } else if (has_message || collective || call.new_request != 0) {
    Operation operation = describe(call, procedure);
    operation.buffers = access;
    if (collective) operation.uses = std::move(collective->uses);
    if (!collective && access == 0 && call.new_request != 0) operation.uses = buffers_of(call);
    if (collective && call.new_request == 0) is_nondeterministic_ = false;
    if (collective && collective->event) {
      collective->event->position = ++next_position_;
      log_.add(*collective->event);
      if (!procedure.is_persistent) operation.collective = next_position_;
    }
    if (!procedure.is_persistent) start(operation, call.new_request != 0);
    if (call.new_request != 0)
      requests_[call.new_request] = std::move(operation);
    else
      complete(operation, call.completion_count != 0 ? *call.completions : weft_completion{},
               operation.call, true);
  }
  order_.release();
}

void Transfers::finish() {
  for (auto &[request, operation] : requests_) {
    if (operation.is_active)
      log_.report(Check::incomplete_request, "a request is never completed", operation.call,
                  operation.call);
    else if (operation.is_persistent)
      log_.report(Check::leak, "a persistent request is never freed", operation.call,
                  operation.call);
    abandon(operation);
  }
  requests_.clear();
  for (const auto &[message, receive] : probed_) order_.end(receive.pattern, receive.position);
  probed_.clear();
  order_.release();
}

} // namespace weft::check
