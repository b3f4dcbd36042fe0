#include "team_buffers.hpp"

namespace weft::sm {
namespace {

// About a microsecond, during which nothing else makes progress.
constexpr int spins_before_suspending = 1000;

StepWait *first_suspended = nullptr;
weft_poller poller{.struct_size = sizeof(weft_poller)};

} // namespace

TeamBuffers::TeamBuffers(const Team &team, std::vector<Segment> segments, std::size_t ring_bytes)
    : own_(static_cast<StepBuffer *>(segments[team.rank()]->base)), rank_(team.rank()),
      size_(team.size()), spin_limit_(weft_host_is_crowded() ? 0 : spins_before_suspending),
      allocator_(ring_bytes), segments_(std::move(segments)) {
  for (int rank = 0; rank < size_; ++rank)
    members_.push_back({static_cast<StepBuffer *>(segments_[rank]->base), team.peer(rank)});
}

void StepWait::await_suspend(Task::Handle waiter) {
  Step::await_suspend(waiter);
  run = [](weft_task *task) { static_cast<StepWait *>(task)->resume_waiter(); };
  next_suspended_ = std::exchange(first_suspended, this);
  if (poller.poll != nullptr) return;
  poller.poll = poll;
  weft_poller_add(&poller);
}

void StepWait::stop_polling() {
  if (poller.poll != nullptr) weft_poller_remove(&poller);
  poller.poll = nullptr;
}

bool StepWait::poll() {
  bool any = false;
  for (StepWait **link = &first_suspended; *link != nullptr;) {
    StepWait &wait = **link;
    if (wait.advance()) {
      *link = wait.next_suspended_;
      weft_defer(&wait);
      any = true;
    } else {
      link = &wait.next_suspended_;
    }
  }
  return any;
}

void StepWait::list_needs(weft_need_visitor visit, void *context) const {
  // The next rank is listed even if it has just arrived: an empty list would mean that this
  // process waits for all others to finish.
  for (int rank = next_rank_; rank < end_rank_; ++rank)
    if (rank == next_rank_ || (rank != buffers_->rank_ && progress_of(rank) < step_))
      visit(context, {nullptr, buffers_->members_[rank].peer});
}

} // namespace weft::sm
