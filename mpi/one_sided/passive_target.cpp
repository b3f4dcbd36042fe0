// Epochs of which the target's program knows nothing.
#include "mpi/one_sided/api.hpp"

#include <atomic>

namespace weft::mpi {
namespace {

using Claim = Win::Claim;
using Epoch = Win::Epoch;

[[noreturn, gnu::cold]] void fail_unlocked(const Win &win, int rank) {
  win.require_unbroken();
  fail(MPI_ERR_RMA_SYNC, "rank is {}, which this process has not locked with MPI_Win_lock", rank);
}

void count_lock(Epoch &epoch) {
  epoch.kind = Epoch::Kind::locks;
  ++epoch.lock_count;
}

void count_unlock(Epoch &epoch) {
  if (--epoch.lock_count == 0) epoch.kind = Epoch::Kind::none;
}

[[gnu::always_inline]] inline void flush_one(Win &win, int rank, bool locally) {
  if (rank == MPI_PROC_NULL) return;
  const Win::Member &member = win.member(rank, "rank");
  if (win.epoch.kind != Epoch::Kind::lock_all && !member.is_locked()) fail_unlocked(win, rank);
  win.make_progress_now_and_then();
  require_success(win, win.flush(rank, locally));
}

void flush_all(Win &win, bool locally) {
  if (win.epoch.kind != Epoch::Kind::lock_all && win.epoch.kind != Epoch::Kind::locks)
    fail(MPI_ERR_RMA_SYNC, "no rank is locked: call MPI_Win_lock or MPI_Win_lock_all first");
  win.make_progress_now_and_then();
  require_success(win, win.flush(WEFT_ALL_RANKS, locally));
}

} // namespace

void win_lock(int lock_type, int rank, int assertions, Win &win) {
  if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
    fail(MPI_ERR_LOCKTYPE, "lock_type is {}, not MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE", lock_type);
  require_known_assertions(assertions);
  if (win.epoch.kind != Epoch::Kind::locks) win.require_no_epoch();
  if (rank == MPI_PROC_NULL) {
    ++win.epoch.null_lock_count;
    return count_lock(win.epoch);
  }
  Win::Member &member = win.member(rank, "rank");
  if (member.is_locked()) {
    win.require_unbroken();
    fail(MPI_ERR_RMA_SYNC, "rank is {}, which is locked already", rank);
  }
  count_lock(win.epoch);
  member.claim = (assertions & MPI_MODE_NOCHECK) != 0 ? Claim::unchecked : Claim::locked;
  if (member.claim == Claim::locked) win.lock(rank, lock_type == MPI_LOCK_EXCLUSIVE);
}

void win_unlock(int rank, Win &win) {
  if (rank == MPI_PROC_NULL) {
    if (win.epoch.null_lock_count == 0) return;
    --win.epoch.null_lock_count;
    return count_unlock(win.epoch);
  }
  Win::Member &member = win.member(rank, "rank");
  if (!member.is_locked()) fail_unlocked(win, rank);
  const weft_result flushed = member.claim == Claim::locked ? win.unlock(rank) : win.flush(rank);
  member.claim = Claim::none;
  count_unlock(win.epoch);
  require_success(win, flushed);
  win.make_progress_now_and_then();
}

void win_lock_all(int assertions, Win &win) {
  require_known_assertions(assertions);
  win.require_no_epoch();
  win.epoch = {.kind = Epoch::Kind::lock_all,
               .covers_all = true,
               .unchecked = (assertions & MPI_MODE_NOCHECK) != 0};
  if (!win.epoch.unchecked) win.lock(WEFT_ALL_RANKS, false);
}

void win_unlock_all(Win &win) {
  if (win.epoch.kind != Epoch::Kind::lock_all) win.require_unbroken();
  if (win.epoch.kind != Epoch::Kind::lock_all)
    fail(MPI_ERR_RMA_SYNC, "win has no epoch to end: call MPI_Win_lock_all first");
  const weft_result flushed =
      win.epoch.unchecked ? win.flush(WEFT_ALL_RANKS) : win.unlock(WEFT_ALL_RANKS);
  win.epoch = {};
  require_success(win, flushed);
  win.make_progress_now_and_then();
}

void win_flush(int rank, Win &win) { flush_one(win, rank, false); }
void win_flush_local(int rank, Win &win) { flush_one(win, rank, true); }
void win_flush_all(Win &win) { flush_all(win, false); }
void win_flush_local_all(Win &win) { flush_all(win, true); }

void win_sync(Win &win) {
  win.make_progress_now_and_then();
  win.require_unbroken();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  win.raise_device_failure();
}

} // namespace weft::mpi
