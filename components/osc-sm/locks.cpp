#include "locks.hpp"

#include <weft/coll.hpp>
#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/task.hpp>

#include <thread>

namespace weft::osc_sm {
namespace {

using enum std::memory_order;

Counter lock_waits{"lock_waits", "Locks that had to be waited for."};
Counter update_waits{"update_waits", "Accumulates that found another under way on their target."};

// For how long a new reader gives way to a waiting writer. For ever would deadlock readers that
// wait for each other, and not at all would starve the writer.
constexpr std::int64_t writer_priority_ns = 10'000'000;

// Yields the core, and polls once if the holder may have died: only a poll brings that news.
void give_way(const bool &is_broken) {
  std::this_thread::yield();
  if (!weft_tolerates_failures()) return;
  weft_waiter never{.done = [](weft_waiter *) { return false; }};
  weft_test(&never);
  if (is_broken) throw Poisoned(WEFT_PEER_FAILED);
}

std::size_t row_size(int rank_count) {
  return (rank_count + line_pair_bytes - 1) & -line_pair_bytes;
}

} // namespace

void UpdateMutex::lock_slowly(const bool &is_broken) {
  constexpr int spins_before_yielding = 4096;
  update_waits += 1;
  do {
    for (int spin = 0; std::atomic_ref(held_).load(relaxed);
         spin = std::min(spin + 1, spins_before_yielding))
      if (spin == spins_before_yielding) give_way(is_broken);
  } while (std::atomic_ref(held_).exchange(true, std::memory_order_acquire));
}

Locks::Locks(const weft_window &window, void *memory)
    : window_(window), ranks_(static_cast<RankLocks *>(memory)),
      states_(reinterpret_cast<std::atomic<LockState> *>(ranks_ + window.size)) {}

std::size_t Locks::size(int rank_count) {
  return rank_count * (sizeof(RankLocks) + row_size(rank_count));
}

std::atomic<Locks::LockState> &Locks::state_of(int origin, int rank) const {
  return states_[origin * row_size(window_.size) + rank];
}

// Sequentially consistent, as are `waiters` and the release: either a waiter finds the lock free,
// or the one who frees it finds the waiter.
bool Locks::try_acquire(int rank, bool exclusive) {
  std::atomic<std::int32_t> &holders = ranks_[rank].holders;
  std::int32_t seen = holders.load(seq_cst);
  do {
    if (exclusive ? seen != 0 : seen < 0) return false;
  } while (!holders.compare_exchange_weak(seen, exclusive ? -1 : seen + 1, seq_cst));
  state_of(window_.rank, rank).store(exclusive ? LockState::exclusive : LockState::shared, relaxed);
  return true;
}

bool Locks::gives_way(int rank, std::int64_t until_ns) const {
  return ranks_[rank].exclusive_waiters.load(relaxed) != 0 && weft_now() < until_ns;
}

void Locks::acquire(int rank, bool exclusive) {
  if (ranks_[rank].exclusive_waiters.load(relaxed) != 0 || !try_acquire(rank, exclusive))
    wait_to_acquire(rank, exclusive, exclusive ? 0 : weft_now() + writer_priority_ns);
}

void Locks::wait_to_acquire(int rank, bool exclusive, std::int64_t give_way_until_ns) {
  lock_waits += 1;
  RankLocks &lock = ranks_[rank];
  state_of(window_.rank, rank).store(LockState::waiting, relaxed);
  lock.waiters.fetch_add(1, seq_cst);
  lock.exclusive_waiters.fetch_add(exclusive, relaxed);
  weft_task alarm{.run = [](weft_task *) {}}; // Wakes this rank when writers lose their priority.
  if (!exclusive)
    weft_timer_start(&alarm, std::max<std::int64_t>(give_way_until_ns - weft_now(), 0));

  wait_until(
      [&] {
        return is_broken_ || (!gives_way(rank, give_way_until_ns) && try_acquire(rank, exclusive));
      },
      [&](weft_need_visitor visit, void *context) { list_holders(rank, visit, context); });

  weft_timer_cancel(&alarm);
  lock.exclusive_waiters.fetch_sub(exclusive, relaxed);
  lock.waiters.fetch_sub(1, relaxed);
}

// Releases all its locks before it waits for one, since the holder of that one may want the others.
void Locks::acquire_all() {
  const std::int64_t give_way_until_ns = weft_now() + writer_priority_ns;
  for (int awaited = -1; !is_broken_;) {
    int rank = 0;
    while (rank < window_.size &&
           (rank == awaited || (!gives_way(rank, give_way_until_ns) && try_acquire(rank, false))))
      ++rank;
    if (rank == window_.size) return;
    for (int held = 0; held < rank; ++held) release(held);
    if (awaited > rank) release(awaited);
    awaited = rank;
    wait_to_acquire(awaited, false, give_way_until_ns);
  }
}

void Locks::release(int rank) {
  std::atomic<LockState> &own = state_of(window_.rank, rank);
  const std::int32_t share = own.load(relaxed) == LockState::exclusive ? -1 : 1;
  own.store(LockState::none, relaxed);
  RankLocks &lock = ranks_[rank];
  if (lock.holders.fetch_sub(share, seq_cst) == share && lock.waiters.load(seq_cst) != 0)
    wake_waiters(rank);
}

void Locks::wake_waiters(int rank) const {
  for (int origin = 0; origin < window_.size; ++origin) {
    if (state_of(origin, rank).load(relaxed) != LockState::waiting) continue;
    const weft_peer peer = window_.peers[origin];
    wait_for_answer(peer, [this, peer] { return is_broken_ || weft_local_connect(peer); });
    weft_wake_peer(peer);
  }
}

void Locks::list_holders(int rank, weft_need_visitor visit, void *context) const {
  bool any = false;
  for (int origin = 0; origin < window_.size; ++origin) {
    if (state_of(origin, rank).load(relaxed) < LockState::shared) continue;
    visit(context, {nullptr, window_.peers[origin], WEFT_DEED_UNLOCK});
    any = true;
  }
  if (!any) visit(context, {nullptr, -1});
}

} // namespace weft::osc_sm
