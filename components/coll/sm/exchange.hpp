#pragma once

#include "outbox.hpp"

#include <weft/coll.hpp>
#include <weft/host.h>
#include <weft/peers.h>

#include <memory>
#include <vector>

namespace weft::sm {

struct ReleaseSegment {
  void operator()(weft_segment *segment) const { weft_segment_release(segment); }
};
using Segment = std::unique_ptr<weft_segment, ReleaseSegment>;

class Arrival;

// The outboxes of a whole team, as one rank uses them. One coroutine at a time takes steps:
//
//   co_await exchange.room(size);
//   exchange.write(0, data);
//   exchange.post();
//   co_await exchange.posts();
//   use(exchange.read(rank));
//   exchange.finish();
class Exchange {
public:
  // `segments` hold each rank's outbox and ring.
  Exchange(const Team &team, std::vector<Segment> segments, std::size_t ring_bytes);

  int rank() const { return rank_; }
  int size() const { return size_; }

  Arrival room(std::size_t size);
  // Packs `size` bytes of `from`, beginning at its `offset`, at `position` in the room.
  void write(std::size_t position, const Buffer &from, std::size_t offset, std::size_t size) const {
    if (size == 0) return;
    if (!from.layout->dense) return weft_pack(&from, offset, draft_ + position, size);
    const auto *bytes = reinterpret_cast<const std::byte *>(weft_buffer_run(&from)) + offset;
    if (streaming_)
      weft_memcpy_nontemporal(draft_ + position, bytes, size);
    else
      weft_memcpy(draft_ + position, bytes, size);
  }
  void write(std::size_t position, const Buffer &from) const {
    write(position, from, 0, size_of(from));
  }
  void post() {
    if (streaming_) weft_nontemporal_fence();
    Outbox::Post &post = own_->post(ledger_.step());
    post.size = draft_size_;
    post.ring_offset = draft_offset_;
    post.step.store(ledger_.step(), std::memory_order_release);
    // A look that overtakes the post is too early, and from afar it holds up the other's post.
    if (far_) std::atomic_thread_fence(std::memory_order_seq_cst);
    weft_prefetch_to_write(&own_->post(ledger_.step() + 1));
    wake_others();
  }

  Arrival posts();
  Arrival post_of(int rank);
  std::span<const std::byte> read(int rank) const {
    return members_[rank].outbox->payload(ledger_.step());
  }

  void finish() {
    own_->finished.store(ledger_.step(), std::memory_order_release);
    ledger_.finish_step();
    wake_others();
  }

private:
  friend class Arrival;
  struct Member {
    Outbox *outbox;
    weft_peer peer;
  };

  // The rank halfway round is the likeliest to be far.
  bool readers_are_far() const {
    return weft_peer_is_far(members_[(rank_ + size_ / 2) % size_].peer);
  }

  void wake_others() const {
    for (const Member &member : members_)
      if (member.outbox != own_) weft_wake_peer(member.peer);
  }

  std::vector<Member> members_;
  Outbox *own_;
  int rank_, size_;
  int spin_limit_;
  std::uint64_t all_finished_ = 0; // Every rank has finished this step, and perhaps later ones.
  std::byte *draft_ = nullptr;
  std::uint32_t draft_size_ = 0, draft_offset_ = 0;
  bool far_ = false;
  bool streaming_ = false; // The draft is written past the caches.
  Ledger ledger_;
  std::vector<Segment> segments_;
};

// Awaits a run of ranks: that each has posted, or that each has finished, a given step.
class [[nodiscard]] Arrival final : public Step, private weft_task {
public:
  enum class Event { posted, finished };
  Arrival(Exchange &exchange, Event event, std::uint64_t step, int first_rank, int end_rank)
      : weft_task{}, exchange_(&exchange), step_(step), event_(event), next_rank_(first_rank),
        end_rank_(end_rank), covers_all_(end_rank - first_rank == exchange.size()) {}

  // Ranks that have cores of their own are seldom further apart than suspending would take.
  bool await_ready() {
    for (int spins = exchange_->spin_limit_; !advance(); --spins)
      if (spins == 0) return false;
    return true;
  }
  void await_suspend(Task::Handle waiter);
  void list_needs(weft_need_visitor visit, void *context) const override;

  // Ends the polling that the first suspension began.
  static void stop_polling();

private:
  static bool poll();

  std::uint64_t progress_of(int rank) const {
    Outbox &outbox = *exchange_->members_[rank].outbox;
    const auto &mark = event_ == Event::posted ? outbox.post(step_).step : outbox.finished;
    return mark.load(std::memory_order_acquire);
  }

  bool advance() {
    for (; next_rank_ < end_rank_; ++next_rank_) {
      if (next_rank_ == exchange_->rank_) continue;
      const std::uint64_t progress = progress_of(next_rank_);
      if (progress < step_) return false;
      slowest_ = std::min(slowest_, progress);
    }
    // Whoever has posted in this step has finished the one before.
    if (covers_all_) exchange_->all_finished_ = std::min(slowest_, exchange_->ledger_.step() - 1);
    return true;
  }

  Exchange *exchange_;
  std::uint64_t step_;
  std::uint64_t slowest_ = UINT64_MAX;
  Event event_;
  int next_rank_, end_rank_;
  bool covers_all_;
  Arrival *next_suspended_ = nullptr;
};

static_assert(std::is_trivially_destructible_v<Arrival>);

inline Arrival Exchange::room(std::size_t size) {
  draft_size_ = static_cast<std::uint32_t>(size);
  draft_offset_ = ledger_.place(size);
  constexpr std::uint64_t steps_between_looks = 31; // Odd, since a rank may skip every other.
  if (size >= WEFT_LONG_COPY || ledger_.step() % steps_between_looks == 0) far_ = readers_are_far();
  streaming_ = far_ && size >= WEFT_LONG_COPY;
  draft_ = size <= Outbox::short_bytes ? own_->post(ledger_.step()).payload.data()
                                       : own_->ring() + draft_offset_;
  const std::uint64_t needed = ledger_.prerequisite(all_finished_);
  return {*this, Arrival::Event::finished, needed, 0, needed > all_finished_ ? size_ : 0};
}

inline Arrival Exchange::posts() {
  return {*this, Arrival::Event::posted, ledger_.step(), 0, size_};
}

inline Arrival Exchange::post_of(int rank) {
  return {*this, Arrival::Event::posted, ledger_.step(), rank, rank + 1};
}

// A collective. Makes `exchange` on every rank, or on none if any cannot or is not `willing`.
Task make_exchange(Team team, std::size_t ring_bytes, bool willing,
                   std::unique_ptr<Exchange> &exchange);

} // namespace weft::sm
