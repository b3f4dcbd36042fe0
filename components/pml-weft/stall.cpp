#include "stall.hpp"

#include <algorithm>

namespace weft::pml {
namespace {

// Consecutive needs often name the same peer, so this keeps the lists short at no cost.
template <class T> void append_unless_repeated(std::vector<T> &items, T item) {
  if (items.empty() || items.back() != item) items.push_back(item);
}

template <class T> std::vector<T> distinct(std::vector<T> items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
}

} // namespace

Stall::Stall(weft_waiter &waiter, std::uint64_t wait_number, bool working)
    : waiter_(waiter), wait_number_(wait_number), working_(working),
      has_unaided_need_(waiter.needs == nullptr) {
  if (waiter.needs != nullptr)
    waiter.needs(
        &waiter, [](void *stall, weft_need need) { static_cast<Stall *>(stall)->add(need); }, this);
}

void Stall::add(weft_need need) {
  ++needs_;
  if (need.transfer == nullptr) {
    answers_ += need.deed == WEFT_DEED_ANSWER;
    if (need.peer >= 0 && need.deed != WEFT_DEED_READY) // MPI_Pready is up to a thread.
      append_unless_repeated(named_, need.peer);
    else
      has_unaided_need_ = true;
    return;
  }
  const weft_transfer &transfer = *need.transfer;
  if (transfer.kind == WEFT_PROBE) {
    probes_.push_back(&transfer);
    return add_source(transfer);
  }
  using Phase = TransferState::Phase;
  const TransferState &pending = TransferState::of(transfer);
  const Phase phase = transfer.result == WEFT_PENDING ? pending.phase : Phase::fetching;
  const bool starved =
      phase == Phase::queued && pending.stream->send_window.told_shortage != Shortage::none;
  if (starved || (phase == Phase::unanswered && pending.deferred))
    append_unless_repeated(throttled_, pending.stream);
  if (starved || phase == Phase::unanswered || phase == Phase::posted)
    add_source(transfer);
  else
    has_unaided_need_ = true;
}

void Stall::add_source(const weft_transfer &transfer) {
  if (transfer.rank == WEFT_ANY_SOURCE)
    append_unless_repeated<const weft_context *>(wildcards_, transfer.context);
  else
    append_unless_repeated(named_, transfer.context->peers[transfer.rank]);
}

bool Stall::probes(const Stream &stream) const {
  return std::any_of(probes_.begin(), probes_.end(), [&stream](const weft_transfer *probe) {
    return probe->context->id == stream.context_id &&
           (probe->rank == WEFT_ANY_SOURCE ||
            probe->context->peers[probe->rank] == stream.peer.number());
  });
}

Stall::Blockers Stall::blockers() const {
  const bool all = waiter_.one_suffices || named_.empty();
  if (working_ || (all && has_unaided_need_ && (waiter_.one_suffices || wildcards_.empty())))
    return {.all = false};
  Blockers blockers{.peers = distinct(named_), .all = all};
  if (all) blockers.contexts = distinct(wildcards_);
  return blockers;
}

} // namespace weft::pml
