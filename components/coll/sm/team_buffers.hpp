#pragma once

#include "step_buffer.hpp"

#include <weft/coll.hpp>
#include <weft/host.h>
#include <weft/peers.h>
#include <weft/progress.hpp>

#include <memory>
#include <vector>

namespace weft::sm {

using Segment = std::unique_ptr<weft_segment, Deleter<weft_segment_release>>;

class StepWait;

// The step buffers of a whole team, as one rank uses them. One call at a time takes steps:
//
//   co_await buffers.reserve(size);
//   buffers.write(0, data);
//   buffers.publish();
//   co_await buffers.all_published();
//   use(buffers.read(rank));
//   buffers.finish(size);
//
// Before it finishes, a rank may answer a payload by overwriting it: it calls write_answer() and
// publish_answer(), and the others await answered_by() before they read those bytes.
class TeamBuffers {
public:
  // `segments` hold each rank's StepBuffer and ring.
  TeamBuffers(const Team &team, std::vector<Segment> segments, std::size_t ring_bytes);

  // Whether steps may spin for a moment, which pays only if the caller has nothing else to do.
  void allow_spinning(bool allowed);

  // From now on, keeps the address of this rank's next slot in `hint`.
  void announce_slots(const void **hint) { prefetch_hint_ = hint; }

  // The call that the next steps belong to.
  void begin(const Call &call) {
    prefetch_slot();
    context_ = call.team->context;
    tag_ = call.tag;
    const bool is_given = call.struct_size >= sizeof call && call.fingerprint != 0;
    fingerprint_ = is_given ? call.fingerprint : weft_coll_fingerprint(context_, tag_);
  }
  // Looks for a mismatch in the team's last call, before the buffers go. Ranks that only publish do
  // not see each other's fingerprints, and no later step will show that they differed.
  void compare_last_fingerprint() const;

  int rank() const { return rank_; }
  int size() const { return size_; }

  StepWait reserve(std::size_t size);
  // The same in two parts. The first returns false if the space is yet to be awaited.
  bool try_reserve(std::size_t size);
  StepWait reserved();
  // Packs `size` bytes of `from`, beginning at its `offset`, at `position` in the reserved space.
  void write(std::size_t position, const Buffer &from, std::size_t offset, std::size_t size) const {
    pack(payload_ + position, from, offset, size);
  }
  void write(std::size_t position, const Buffer &from) const {
    write(position, from, 0, size_of(from));
  }
  void publish() {
    if (nontemporal_) weft_nontemporal_fence();
    StepBuffer::Slot &slot = own_->slot(allocator_.step());
    slot.size = payload_size_;
    slot.fingerprint = fingerprint_;
    if (payload_size_ > StepBuffer::short_bytes) slot.ring_offset = payload_offset_;
    slot.step.store(allocator_.step(), std::memory_order_release);
    // Without a fence, this rank's polling could overtake that store. Between distant cores such an
    // early load takes the cache line from the other rank, and delays its publishing.
    if (far_) std::atomic_thread_fence(std::memory_order_seq_cst);
    wake_others();
  }

  StepWait all_published();
  StepWait published_by(int rank);
  std::span<const std::byte> read(int rank) const {
    return members_[rank].buffer->payload(allocator_.step());
  }

  // Overwrites bytes of that rank's payload, which this rank has just read. Their lines are in this
  // core's cache now, whereas writing its own ring would first take lines from their last readers.
  void write_answer(int rank, std::size_t position, const Buffer &from) const {
    pack(members_[rank].buffer->payload(allocator_.step()).data() + position, from, 0,
         size_of(from));
  }
  void publish_answer() {
    if (nontemporal_) weft_nontemporal_fence();
    own_->answered.store(allocator_.step(), std::memory_order_release);
    wake_others();
  }
  StepWait answered_by(int rank);

  // `payload_bytes` is about what each writer has published in this step.
  //
  // Writers that are ahead poll for the ends of steps, so telling them costs a trip between the
  // cores. It is therefore done only for each quarter of the slots or eighth of the ring, and
  // before this rank suspends, so that none waits for it in vain. A rank may also leave MPI with
  // steps untold. That blocks no writer in a call which this rank has finished: what is untold, the
  // writer's payload and the space lost where the ring wraps come to less than the whole ring.
  void finish(std::size_t payload_bytes) {
    allocator_.finish_step();
    if (prefetch_hint_ != nullptr) *prefetch_hint_ = &own_->slot(allocator_.step());
    if (far_) prefetch_slot();
    untold_bytes_ += payload_bytes;
    if (++untold_steps_ >= StepBuffer::slot_count / 4 ||
        untold_bytes_ >= allocator_.ring_bytes() / 8)
      tell_finished();
    if (payload_size_ > StepBuffer::first_line_bytes) [[unlikely]]
      prefetch_next_payload();
  }

private:
  friend class StepWait;
  struct Member {
    StepBuffer *buffer;
    weft_peer peer;
  };

  void pack(std::byte *to, const Buffer &from, std::size_t offset, std::size_t size) const {
    if (size == 0) return;
    if (!from.layout->dense) return weft_pack(&from, offset, to, size);
    const auto *bytes = reinterpret_cast<const std::byte *>(weft_buffer_run(&from)) + offset;
    if (nontemporal_)
      weft_memcpy_nontemporal(to, bytes, size);
    else if (size >= WEFT_STRING_COPY && !may_bypass_caches_)
      weft_memcpy_to_shared(to, bytes, size);
    else
      weft_memcpy(to, bytes, size);
  }

  void prefetch_next_payload() const;

  // The other ranks may be polling this step's slot already. Fetching it in advance hides that
  // trip, but only if it is written as it comes: otherwise their polling takes it back. So it is
  // fetched as a call begins or, if it has far to come, as the step before ends.
  void prefetch_slot() const { weft_prefetch_to_write(&own_->slot(allocator_.step())); }

  // The rank halfway round is the likeliest to be far.
  bool readers_are_far() const {
    return weft_peer_is_far(members_[(rank_ + size_ / 2) % size_].peer);
  }

  // Each finds the payload its place, and returns the step that all ranks must first have finished.
  std::uint64_t place_in_slot() {
    nontemporal_ = false;
    payload_ = own_->slot(allocator_.step()).payload.data();
    return allocator_.slot_prerequisite();
  }
  std::uint64_t place_in_ring();

  void compare_fingerprint(int rank) {
    const Member &member = members_[rank];
    const std::uint32_t theirs = member.buffer->slot(allocator_.step()).fingerprint;
    if (theirs == fingerprint_) [[likely]]
      return;
    weft_coll_compare(context_, tag_, member.peer, theirs);
    // A mismatch spoils the fingerprint, which tells the ranks that get these data from this one.
    fingerprint_ = weft_coll_fingerprint(context_, tag_);
  }

  void tell_finished() {
    if (untold_steps_ == 0) return;
    untold_steps_ = untold_bytes_ = 0;
    own_->finished.store(allocator_.step() - 1, std::memory_order_release);
    wake_others();
  }
  void wake_others() const {
    for (const weft_peer other : others_) weft_wake_peer(other);
  }

  std::vector<Member> members_;
  std::vector<weft_peer> others_;
  StepBuffer *own_;
  const void **prefetch_hint_ = nullptr;
  const weft_context *context_ = nullptr;
  std::int32_t tag_ = 0;
  std::uint32_t fingerprint_ = 0;
  int rank_, size_;
  int spin_limit_ = 0;
  unsigned reservations_ = 0;
  bool may_bypass_caches_;
  std::uint64_t all_finished_ = 0; // Every rank has finished this step, and perhaps later ones.
  std::uint64_t prerequisite_ = 0; // Of the reserved space.
  std::size_t untold_steps_ = 0, untold_bytes_ = 0; // Since this rank last stored `finished`.
  std::byte *payload_ = nullptr;
  std::uint32_t payload_size_ = 0, payload_offset_ = 0;
  bool far_ = false;
  bool nontemporal_ = false; // The payload is written with non-temporal stores.
  RingAllocator allocator_;
  std::vector<Segment> segments_;
};

// Waits until each of a range of ranks has published, answered or finished in a given step.
class [[nodiscard]] StepWait final : public Step, private weft_task {
public:
  enum class Event { published, answered, finished };
  StepWait(TeamBuffers &buffers, Event event, std::uint64_t step, int first_rank, int end_rank)
      : weft_task{}, buffers_(&buffers), step_(step), event_(event), next_rank_(first_rank),
        end_rank_(end_rank), covers_all_(end_rank - first_rank == buffers.size()) {}

  // Spins first: ranks with cores of their own usually arrive in less time than suspending takes.
  [[gnu::always_inline]] bool spin() { return advance(buffers_->spin_limit_); }
  bool await_ready() {
    return next_rank_ == end_rank_ || advance(has_spun_ ? 0 : buffers_->spin_limit_);
  }
  // The same wait, for a caller whose spin() has failed.
  StepWait after_spin() const {
    StepWait wait = *this;
    wait.has_spun_ = true;
    return wait;
  }
  void await_suspend(Task::Handle waiter);
  // A poisoned context ends the wait, and with it the algorithm, which must publish no more.
  void await_resume() const {
    if (next_rank_ < end_rank_) [[unlikely]]
      require_unpoisoned(buffers_->context_);
  }
  void list_needs(weft_need_visitor visit, void *context) const override;

  // Ends the polling that the first suspension began.
  static void stop_polling();

private:
  static bool poll();

  const std::atomic<std::uint64_t> &mark_of(int rank) const {
    StepBuffer &buffer = *buffers_->members_[rank].buffer;
    if (event_ == Event::published) return buffer.slot(step_).step;
    return event_ == Event::answered ? buffer.answered : buffer.finished;
  }

  // Looks again up to `spins` times, if a rank has not arrived.
  [[gnu::always_inline]] bool advance(int spins = 0) {
    for (; next_rank_ < end_rank_; ++next_rank_) {
      if (next_rank_ == buffers_->rank_) continue;
      const std::atomic<std::uint64_t> &mark = mark_of(next_rank_);
      std::uint64_t progress = 0;
      while ((progress = mark.load(std::memory_order_acquire)) < step_) {
        if (spins-- == 0) return false;
        weft_spin_pause();
      }
      if (event_ == Event::published) buffers_->compare_fingerprint(next_rank_);
      slowest_ = std::min(slowest_, progress);
    }
    // Whoever has published in this step has finished the one before.
    if (covers_all_) buffers_->all_finished_ = std::min(slowest_, buffers_->allocator_.step() - 1);
    return true;
  }

  TeamBuffers *buffers_;
  std::uint64_t step_;
  std::uint64_t slowest_ = UINT64_MAX;
  Event event_;
  int next_rank_, end_rank_;
  bool covers_all_;
  bool has_spun_ = false;
  StepWait *next_suspended_ = nullptr;
};

static_assert(std::is_trivially_destructible_v<StepWait>);

[[gnu::always_inline]] inline bool TeamBuffers::try_reserve(std::size_t size) {
  constexpr std::uint8_t steps_between_checks = 32;
  payload_size_ = static_cast<std::uint32_t>(size);
  if (size >= WEFT_LONG_COPY || ++reservations_ % steps_between_checks == 0) [[unlikely]]
    far_ = readers_are_far();
  prerequisite_ = size <= StepBuffer::short_bytes ? place_in_slot() : place_in_ring();
  return prerequisite_ <= all_finished_;
}

inline StepWait TeamBuffers::reserved() {
  return {*this, StepWait::Event::finished, prerequisite_, 0,
          prerequisite_ > all_finished_ ? size_ : 0};
}

[[gnu::always_inline]] inline StepWait TeamBuffers::reserve(std::size_t size) {
  try_reserve(size);
  return reserved();
}

inline StepWait TeamBuffers::all_published() {
  return {*this, StepWait::Event::published, allocator_.step(), 0, size_};
}

inline StepWait TeamBuffers::published_by(int rank) {
  return {*this, StepWait::Event::published, allocator_.step(), rank, rank + 1};
}

inline StepWait TeamBuffers::answered_by(int rank) {
  return {*this, StepWait::Event::answered, allocator_.step(), rank, rank + 1};
}

// A collective. Sets `buffers` on every rank, or on none if any cannot or is not `willing`.
Task set_up_buffers(Team team, std::size_t ring_bytes, bool willing,
                    std::unique_ptr<TeamBuffers> &buffers);

} // namespace weft::sm
