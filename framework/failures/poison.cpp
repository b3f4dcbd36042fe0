#include "framework/failures/poison.hpp"

#include "framework/failures/failures.hpp"
#include "framework/job/instance.hpp"

#include <map>
#include <utility>

namespace weft::failures {
namespace {

// By context id. Never destroyed, since a program may use MPI while it exits.
auto &fates = *new std::map<std::uint64_t, weft_result>;
weft_pml unguarded{};

// Ends a transfer without starting it. Returns true, as weft_pml::start does for one that is over.
bool end(weft_transfer &transfer, weft_result result) {
  transfer.result = result;
  transfer.matched_rank = transfer.rank;
  transfer.matched_tag = transfer.tag;
  transfer.matched_size = 0;
  return true;
}

// Whether a message already waits for this receive. What a peer sent before it died can still be
// received.
bool finds_message(const weft_transfer &receive) {
  weft_transfer probe = receive;
  probe.kind = WEFT_PROBE;
  return receive.kind >= WEFT_RECEIVE && weft_context_fate(receive.context) == WEFT_OK &&
         unguarded.probe(&probe, nullptr);
}

template <auto Function, class... Rest> bool guard_start(weft_transfer *transfer, Rest... rest) {
  const weft_result fate = fate_of(*transfer->context, transfer->rank);
  if (fate != WEFT_OK && !finds_message(*transfer)) return end(*transfer, fate);
  return (unguarded.*Function)(transfer, rest...);
}

template <auto Function, class... Rest>
bool guard_try(weft_context *context, std::int32_t rank, Rest... rest) {
  return fate_of(*context, rank) == WEFT_OK && (unguarded.*Function)(context, rank, rest...);
}

} // namespace

bool can_poison() {
  return instance::pml().poison != nullptr && instance::pml().fail_peer != nullptr;
}

void guard_transfers() {
  have_occurred = true;
  if (unguarded.start != nullptr) return;
  weft_pml &pml = instance::detail::pml;
  unguarded = pml;
  pml.start = guard_start<&weft_pml::start>;
  pml.start_attended = guard_start<&weft_pml::start_attended>;
  pml.probe = guard_start<&weft_pml::probe>;
  pml.try_send = guard_try<&weft_pml::try_send>;
  if (pml.start_as == nullptr) return;
  pml.start_as = guard_start<&weft_pml::start_as>;
  pml.try_send_as = guard_try<&weft_pml::try_send_as>;
}

void poison(std::uint64_t context_id, weft_result fate) {
  weft_result &known = fates[context_id];
  if (known == fate || known == WEFT_REVOKED) return;
  known = fate;
  guard_transfers();
  instance::pml().poison(context_id, fate);
}

void forget_poison(std::uint64_t context_id) { fates.erase(context_id); }

void forget_poisons() {
  fates.clear();
  unguarded = {};
}

weft_result fate_of(const weft_context &context, std::int32_t rank) {
  if (const weft_result fate = weft_context_fate(&context); fate != WEFT_OK) return fate;
  return rank >= 0 && weft_peer_has_failed(context.peers[rank]) ? WEFT_PEER_FAILED : WEFT_OK;
}

} // namespace weft::failures

weft_result weft_context_fate(const weft_context *context) {
  using weft::failures::fates;
  const auto found = fates.find(context->id);
  return found != fates.end() ? found->second : WEFT_OK;
}
