// The locks of one window, in memory that all its members map. Zeroed memory is all unlocked.
#pragma once

#include <weft/osc.h>

#include <atomic>

namespace weft::osc_sm {

// Processors fetch cache lines in pairs, so words that different ranks use lie this far apart.
constexpr std::size_t line_pair_bytes = 128;

// Makes updates of one rank's memory atomic, whatever their type, length and alignment. It is held
// for a few microseconds at most, and never across a wait.
class alignas(line_pair_bytes) UpdateMutex {
public:
  // Throws Poisoned if a member of the window dies meanwhile, since that may be the holder.
  void lock(const bool &is_broken) {
    if (std::atomic_ref(held_).exchange(true, std::memory_order_acquire)) [[unlikely]]
      lock_slowly(is_broken);
  }
  void unlock() { std::atomic_ref(held_).store(false, std::memory_order_release); }
  bool *flag() { return &held_; } // As in weft_osc::update_flag.

private:
  void lock_slowly(const bool &is_broken);

  bool held_;
};

// An UpdateMutex as one process holds it.
struct UpdateLock {
  void lock() const { mutex.lock(is_broken); }
  void unlock() const { mutex.unlock(); }

  UpdateMutex &mutex;
  const bool &is_broken;
};

// This process's view of a window's locks. Each rank has an UpdateMutex, and an epoch lock for
// MPI_Win_lock, which has acquire and release semantics. Waiters may sleep, so a release wakes
// them.
class Locks {
public:
  Locks(const weft_window &window, void *memory);
  static std::size_t size(int rank_count);

  UpdateLock update_lock(int rank) const { return {ranks_[rank].update_mutex, is_broken_}; }

  // A member has died. The waits for locks end without them.
  void fail() { is_broken_ = true; }

  void acquire(int rank, bool exclusive);
  void acquire_all();
  void release(int rank);

private:
  struct RankLocks {
    UpdateMutex update_mutex;
    alignas(line_pair_bytes) std::atomic<std::int32_t> holders; // -1 if held exclusively.
    std::atomic<std::int32_t> waiters, exclusive_waiters;
  };
  enum class LockState : std::uint8_t { none, waiting, shared, exclusive };

  // What `origin` has to do with the lock of `rank`. Only `origin` writes this; others read it to
  // know whom to wake, and whom they wait for.
  std::atomic<LockState> &state_of(int origin, int rank) const;
  bool try_acquire(int rank, bool exclusive);
  bool gives_way(int rank, std::int64_t until_ns) const;
  void wait_to_acquire(int rank, bool exclusive, std::int64_t give_way_until_ns);
  void list_holders(int rank, weft_need_visitor visit, void *context) const;
  void wake_waiters(int rank) const;

  const weft_window &window_;
  RankLocks *ranks_;
  std::atomic<LockState> *states_;
  bool is_broken_ = false;
};

} // namespace weft::osc_sm
