#include "team_buffers.hpp"

namespace weft::sm {
namespace {

// About a microsecond, during which nothing else makes progress.
constexpr int spins_before_suspending = 64;

StepWait *first_suspended = nullptr;
weft_poller poller{.struct_size = sizeof(weft_poller)};

} // namespace

TeamBuffers::TeamBuffers(const Team &team, std::vector<Segment> segments, std::size_t ring_bytes)
    : own_(static_cast<StepBuffer *>(segments[team.rank()]->base)), rank_(team.rank()),
      size_(team.size()), may_bypass_caches_(!weft_host_traits()->string_copy),
      allocator_(ring_bytes), segments_(std::move(segments)) {
  for (int rank = 0; rank < size_; ++rank) {
    members_.push_back({static_cast<StepBuffer *>(segments_[rank]->base), team.peer(rank)});
    if (rank != rank_) others_.push_back(team.peer(rank));
  }
}

// Compares only with the next rank: if any two in the ring differ, so do two neighbours.
void TeamBuffers::compare_last_fingerprint() const {
  const Member &next = members_[(rank_ + 1) % size_];
  const StepBuffer::Slot &own = own_->slot(allocator_.step() - 1);
  const StepBuffer::Slot &theirs = next.buffer->slot(allocator_.step() - 1);
  if (context_ != nullptr && own.step == allocator_.step() - 1 &&
      theirs.step.load(std::memory_order_acquire) == own.step)
    weft_coll_compare_ended(context_, next.peer, own.fingerprint, theirs.fingerprint);
}

std::uint64_t TeamBuffers::place_in_ring() {
  nontemporal_ = far_ && may_bypass_caches_ && payload_size_ >= WEFT_LONG_COPY;
  payload_offset_ = allocator_.place(payload_size_);
  payload_ = own_->ring() + payload_offset_;
  return allocator_.prerequisite(all_finished_);
}

// Takes the lines of the next payload from their last readers, guessing that it is as long as the
// last. No reader polls those lines, so none takes them back. A string copy needs no such help,
// since it overwrites whole lines without fetching them.
void TeamBuffers::prefetch_next_payload() const {
  constexpr std::size_t longest = 5U << 10U;
  std::span<std::byte> space;
  if (payload_size_ <= StepBuffer::short_bytes)
    space = std::span(own_->slot(allocator_.step()).payload)
                .first(payload_size_)
                .subspan(StepBuffer::first_line_bytes);
  else if (payload_size_ < (may_bypass_caches_ ? longest : WEFT_STRING_COPY) && !nontemporal_)
    space = {own_->ring() + allocator_.next_offset(),
             std::min<std::size_t>(payload_size_, allocator_.bytes_to_end())};
  for (std::size_t offset = 0; offset < space.size(); offset += StepBuffer::line_bytes)
    weft_prefetch_to_write(&space[offset]);
}

void TeamBuffers::allow_spinning(bool allowed) {
  spin_limit_ = allowed && !weft_host_is_crowded() ? spins_before_suspending : 0;
}

void StepWait::await_suspend(Task::Handle waiter) {
  Step::await_suspend(waiter);
  buffers_->tell_finished();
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

// Resumes the waits that are over. Every poll of the process pays for this poller, so it removes
// itself after a long idle time. It then claims to have been busy, since the round in which the
// list of pollers changes may skip one.
bool StepWait::poll() {
  constexpr int idle_polls_to_retire = 1000;
  static int idle_polls = 0;
  idle_polls = first_suspended != nullptr ? 0 : idle_polls + 1;
  if (idle_polls == idle_polls_to_retire) {
    stop_polling();
    return true;
  }
  bool any = false;
  for (StepWait **link = &first_suspended; *link != nullptr;) {
    StepWait &wait = **link;
    if (wait.advance() || weft_context_fate(wait.buffers_->context_) != WEFT_OK) {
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
    if (rank == next_rank_ || (rank != buffers_->rank_ && mark_of(rank) < step_))
      visit(context, {nullptr, buffers_->members_[rank].peer});
}

} // namespace weft::sm
