#include "framework/status/describe.hpp"

#include <weft/peers.h>

#include <algorithm>

namespace weft::status {
namespace {

ContextUse (*interpret)(std::uint64_t) = [](std::uint64_t context_id) {
  return ContextUse{Purpose::messages, context_id, nullptr};
};

Purpose purpose_of(weft_deed deed) {
  switch (deed) {
  case WEFT_DEED_UNLOCK: return Purpose::unlock;
  case WEFT_DEED_ANSWER: return Purpose::answer;
  case WEFT_DEED_POST: return Purpose::post;
  case WEFT_DEED_COMPLETE: return Purpose::complete;
  case WEFT_DEED_READY: return Purpose::ready;
  default: return Purpose::collective;
  }
}

Need need_of(weft_need need) {
  const weft_transfer *transfer = need.transfer;
  if (transfer == nullptr)
    return {.kind = Need::Kind::collective, .peer = need.peer, .context = {purpose_of(need.deed)}};
  const weft_peer peer =
      transfer->rank == WEFT_ANY_SOURCE ? anyone : transfer->context->peers[transfer->rank];
  ContextInfo context = describe(*transfer->context);
  if (need.deed != WEFT_DEED_TAKE_PART) context.purpose = purpose_of(need.deed);
  if (context.purpose == Purpose::collective || need.deed != WEFT_DEED_TAKE_PART)
    return {.kind = Need::Kind::collective, .peer = peer, .context = context};
  const bool sends = transfer->kind == WEFT_SEND || transfer->kind == WEFT_SEND_SYNCHRONOUS;
  return {.kind = sends ? Need::Kind::send : Need::Kind::receive,
          .peer = peer,
          .tag = transfer->tag,
          .context = context};
}

// Whether the need is for no process at all, or may be for a process of another job.
bool lies_outside_job(weft_need need) {
  if (need.transfer == nullptr) return need.peer < 0 || weft_peer_is_guest(need.peer);
  const weft_context &context = *need.transfer->context;
  if (need.transfer->rank != WEFT_ANY_SOURCE)
    return weft_peer_is_guest(context.peers[need.transfer->rank]);
  return std::any_of(context.peers, context.peers + context.size, weft_peer_is_guest);
}

void add(WaitInfo &wait, const Need &need) {
  for (Need &known : wait.needs.shown())
    if (known.kind == need.kind && known.peer == need.peer && known.tag == need.tag &&
        known.context.is_same_as(need.context)) {
      known.count += need.context.purpose == Purpose::messages;
      return;
    }
  wait.needs.add(need);
}

} // namespace

void interpret_contexts_with(ContextUse (*interpreter)(std::uint64_t)) { interpret = interpreter; }

ContextInfo describe(const weft_context &context) {
  if (context.id == WEFT_START_UP_CONTEXT) return {Purpose::collective};
  const ContextUse use = interpret(context.id);
  return {use.purpose, use.communicator_id.value_or(ContextInfo::unknown),
          context.name != nullptr ? context.name : use.name};
}

WaitInfo describe(weft_waiter &waiter, const char *call) {
  WaitInfo wait{
      .call = call, .explained = waiter.needs != nullptr, .one_suffices = waiter.one_suffices};
  const auto visit = [](void *context, weft_need need) {
    auto &described = *static_cast<WaitInfo *>(context);
    if (lies_outside_job(need))
      described.explained = false;
    else
      add(described, need_of(need));
  };
  if (wait.explained) waiter.needs(&waiter, visit, &wait);
  return wait;
}

} // namespace weft::status
