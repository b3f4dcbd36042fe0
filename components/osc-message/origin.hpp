// This process's accesses to one window. A queue is made when its target is first addressed.
#pragma once

#include "operation_queue.hpp"

#include <weft/accelerator.h>

#include <memory>
#include <vector>

namespace weft::osc_message {

class Origin {
public:
  explicit Origin(const weft_window &window)
      : window_(window), queues_(window.size),
        reaches_itself_(window.kind != WEFT_WINDOW_DYNAMIC &&
                        !weft_is_on_device(window.bases[window.rank])) {}

  // As in weft_osc.
  weft_result start(const weft_rma &rma);
  weft_result flush(int rank, bool locally);
  void lock(int rank, bool exclusive);
  weft_result unlock(int rank);

  void fail();
  bool is_broken() const { return is_broken_; }
  // The window is closing, and its other members may be waiting for this one's keys.
  void give_up_keys();

  // For a fence. Returns once every access has either taken effect, or left in requests that
  // accesses_sent_to() counts. Returns whether there may be any of the latter.
  bool send_all_for_counting();
  std::uint32_t accesses_sent_to(int rank) const {
    return queues_[rank] ? queues_[rank]->accesses_sent() : 0;
  }

  // For a pair's fence. Sends its last request once all others have left, and returns its kind.
  wire::Kind send_fence(int rank);

  // Throws wire::Malformed.
  void on_answer(const wire::Answer &answer, ByteSpan data);

private:
  struct TargetQueue : OperationQueue {
    using OperationQueue::OperationQueue;
    bool listed = false; // Its rank is in `in_use_`.
    bool locked = false;
  };

  // Within MPI_Win_lock_all, this first queues the lock on that rank.
  TargetQueue &queue_to(int rank) {
    TargetQueue *queue = queues_[rank].get();
    return queue != nullptr && queue->listed && (queue->locked || !locks_all_)
               ? *queue
               : take_up_queue(rank);
  }
  TargetQueue &take_up_queue(int rank);
  void hurry(std::span<const int> ranks);
  // Queues a flush or an unlock for each rank that needs one, and waits for all that is queued.
  weft_result finish(std::span<const int> ranks, std::optional<wire::Kind> synchronisation);
  weft_result finish_all(std::optional<wire::Kind> synchronisation);

  const weft_window &window_;
  std::vector<std::unique_ptr<TargetQueue>> queues_;
  std::vector<int> in_use_; // Includes every rank whose queue is locked or not settled.
  bool reaches_itself_;     // With loads and stores.
  bool locks_all_ = false;
  bool is_broken_ = false;
};

} // namespace weft::osc_message
