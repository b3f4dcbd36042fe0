#include "origin.hpp"

#include <weft/params.hpp>
#include <weft/progress.hpp>

#include <boost/container/small_vector.hpp>

#include <atomic>

namespace weft::osc_message {
namespace {

using wire::Kind;

const Param<int> queue_limit{"queue_limit",
                             1024,
                             "Unfinished operations on one target of a window. With more, the call "
                             "that starts another waits.",
                             {.minimum = 1, .maximum = 1 << 30}};

void wait_for(const OperationQueue &queue, OperationQueue::Ticket ticket) {
  if (queue.has_retired(ticket)) return;
  wait_until([&] { return queue.has_retired(ticket); },
             [&](weft_need_visitor visit, void *context) { visit(context, queue.need()); });
}

} // namespace

Origin::TargetQueue &Origin::take_up_queue(int rank) {
  if (!queues_[rank]) queues_[rank] = std::make_unique<TargetQueue>(window_, rank);
  TargetQueue &queue = *queues_[rank];
  if (!std::exchange(queue.listed, true)) in_use_.push_back(rank);
  if (locks_all_ && !std::exchange(queue.locked, true)) queue.synchronise(Kind::lock_shared);
  return queue;
}

weft_result Origin::start(const weft_rma &rma) {
  if (rma.rank == window_.rank && reaches_itself_) {
    // No mutex is needed: Weft's lock excludes every thread that serves this rank's memory.
    weft_rma_perform(&rma, window_.bases[rma.rank], nullptr);
    return WEFT_OK;
  }
  OperationQueue &queue = queue_to(rma.rank);
  if (std::cmp_less(queue.length(), *queue_limit)) [[likely]]
    return queue.start(rma);
  wait_for(queue, queue.ticket() - queue.length() / 2);
  if (is_broken_) return WEFT_PEER_FAILED;
  return queue_to(rma.rank).start(rma); // Another thread may have flushed meanwhile.
}

weft_result Origin::finish(std::span<const int> ranks, std::optional<Kind> synchronisation) {
  for (const int rank : ranks) {
    TargetQueue &queue = *queues_[rank];
    if (synchronisation == Kind::unlock && std::exchange(queue.locked, false)) {
      queue.expect_unlock(false);
      queue.synchronise(Kind::unlock);
    } else if (synchronisation && !queue.is_settled()) {
      queue.synchronise(Kind::flush);
    }
    if (synchronisation) queue.note_flush();
  }
  for (const int rank : ranks) wait_for(*queues_[rank], queues_[rank]->ticket());
  std::atomic_thread_fence(std::memory_order_seq_cst); // For copies that this thread has made.

  if (is_broken_) return WEFT_PEER_FAILED;

  weft_result result = WEFT_OK;
  for (const int rank : ranks)
    if (queues_[rank]->take_fault())
      result =
          weft_because(WEFT_FAILED, "an access was to memory that rank %d has not attached", rank);
  return result;
}

weft_result Origin::finish_all(std::optional<Kind> synchronisation) {
  // A copy, since other threads may change the list while this one waits.
  const boost::container::small_vector<int, 32> ranks(in_use_.begin(), in_use_.end());
  const weft_result result = finish({ranks.data(), ranks.size()}, synchronisation);
  std::erase_if(in_use_, [this](int rank) {
    TargetQueue &queue = *queues_[rank];
    queue.listed = queue.locked || !queue.is_settled() || queue.has_fault();
    return !queue.listed;
  });
  return result;
}

// After a local flush the program may compute while its peer looks for a put, so a request that
// waits for a flush to follow must leave now. Transports send what they hold in a deferred task,
// which any wait runs first.
void Origin::hurry(std::span<const int> ranks) {
  bool any = false;
  for (const int rank : ranks) any |= queues_[rank] && queues_[rank]->take_unhurried();
  if (any) wait_until([] { return true; }, [](weft_need_visitor /*visit*/, void * /*context*/) {});
}

weft_result Origin::flush(int rank, bool locally) {
  if (locally)
    hurry(rank == WEFT_ALL_RANKS ? std::span<const int>(in_use_) : std::span<const int>(&rank, 1));
  const auto synchronisation = locally ? std::nullopt : std::optional(Kind::flush);
  if (rank == WEFT_ALL_RANKS) return finish_all(synchronisation);
  queue_to(rank);
  return finish({&rank, 1}, synchronisation);
}

bool Origin::send_all_for_counting() {
  const auto is_countable = [this](int rank) { return queues_[rank]->is_countable(); };
  finish_all(std::ranges::all_of(in_use_, is_countable) ? std::nullopt
                                                        : std::optional(Kind::flush));
  bool has_unconfirmed = false;
  for (const int rank : in_use_) has_unconfirmed |= queues_[rank]->take_unconfirmed();
  return has_unconfirmed;
}

Kind Origin::send_fence(int rank) {
  // Two ranks that copy more than this through shared memory are up to a quarter faster in step.
  constexpr std::size_t much_bytes = 8_KiB;
  // Accesses to this rank's own memory are requests too, if that is on a device.
  if (queues_[window_.rank]) flush(window_.rank, false);
  OperationQueue &queue = queue_to(rank);
  wait_for(queue, queue.ticket()); // The other rank may next access what a get is bringing.
  const Kind kind = queue.take_bytes_shared() > much_bytes ? Kind::fence_in_step : Kind::fence;
  if (!is_broken_) queue.synchronise(kind);
  queue.note_flush();
  wait_for(queue, queue.ticket());
  std::atomic_thread_fence(std::memory_order_acq_rel);
  return kind;
}

// MPI_Win_lock_all locks each other rank at its first access, since locking all at once would
// connect to all. This rank is locked now, because Weft does not see the program's own loads and
// stores.
void Origin::lock(int rank, bool exclusive) {
  locks_all_ = rank == WEFT_ALL_RANKS;
  TargetQueue &queue = queue_to(locks_all_ ? window_.rank : rank);
  if (!std::exchange(queue.locked, true))
    queue.synchronise(exclusive ? Kind::lock_exclusive : Kind::lock_shared);
  queue.expect_unlock(!locks_all_);
  wait_for(queue, queue.ticket());
}

weft_result Origin::unlock(int rank) {
  locks_all_ = false;
  return rank == WEFT_ALL_RANKS ? finish_all(Kind::unlock) : finish({&rank, 1}, Kind::unlock);
}

void Origin::fail() {
  is_broken_ = true;
  locks_all_ = false;
  for (const std::unique_ptr<TargetQueue> &queue : queues_)
    if (queue) queue->abandon();
}

void Origin::give_up_keys() {
  for (const std::unique_ptr<TargetQueue> &queue : queues_)
    if (queue) queue->give_up_key();
}

void Origin::on_answer(const wire::Answer &answer, ByteSpan data) {
  if (!queues_[answer.target]) throw wire::Malformed();
  queues_[answer.target]->on_answer(answer, data);
}

} // namespace weft::osc_message
