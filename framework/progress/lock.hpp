// The one lock that guards all of Weft.
//
// The lock starts out biased to one thread of the program, its owner, which takes it with a plain
// store and a load. The service thread pays for both sides: it orders the owner's accesses with
// membarrier(2).
//
// What happens when another thread of the program calls depends on the thread level. If threads
// must take turns, it becomes the owner. If they may call at once, it ends the bias: the lock
// becomes shared, which means an ordinary mutex. So a program that only asks for
// MPI_THREAD_MULTIPLE, as many do, never pays for a mutex.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace weft::progress {

namespace detail {
constexpr std::uint8_t wanted = 1; // Another thread waits for the lock, or has it.
constexpr std::uint8_t no_hot_calls = 2;
struct alignas(64) LockState {
  std::atomic<const char *> call{nullptr}; // The call in which the owner holds the lock.
  // The owner's thread pointer. At first it is the address of this struct, and null once shared.
  std::atomic<const void *> owner{this};
  std::atomic<std::uint8_t> detours{no_hot_calls}; // What keeps the owner from going straight on.
  std::atomic<std::uint8_t> admitted{0};           // Which threads may call while the owner does.
};
[[gnu::visibility("default")]] extern LockState lock_state;
inline bool is_owner() {
  return lock_state.owner.load(std::memory_order_relaxed) == __builtin_thread_pointer();
}
inline bool is_wanted() {
  return (lock_state.detours.load(std::memory_order_acquire) & wanted) != 0;
}
[[gnu::visibility("default")]] bool become_owner_or_share();
[[gnu::visibility("default")]] const char *enter_shared(const char *call);
[[gnu::visibility("default")]] void leave_shared(const char *outer);
[[gnu::visibility("default")]] void wait_for_non_owner();
const char *call_holding_shared_lock();
} // namespace detail

inline bool lock_is_shared() {
  return detail::lock_state.owner.load(std::memory_order_relaxed) == nullptr;
}

// Whether several threads may be in calls at once, though the lock may still be biased. What a call
// keeps outside the lock must then be its thread's own.
inline bool threads_may_overlap() {
  return detail::lock_state.admitted.load(std::memory_order_relaxed) != 0;
}

// Says whether try_lock_biased() may succeed. Until the first call of this, it fails. The caller
// holds the lock.
void allow_hot_calls(bool allowed);

// Undoes try_lock_biased(), for a caller that has not let go of the lock meanwhile.
inline void unlock_biased() { detail::lock_state.call.store(nullptr, std::memory_order_release); }

// Takes the lock for an outermost call if it is biased to this thread and free, and hot calls are
// allowed. Otherwise it returns false without the lock. A Locked can adopt the lock, and releases
// it.
[[gnu::always_inline]] inline bool try_lock_biased(const char *call) {
  using detail::lock_state;
  if (!detail::is_owner() || lock_state.call.load(std::memory_order_relaxed) != nullptr)
      [[unlikely]]
    return false;
  lock_state.call.store(call, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (lock_state.detours.load(std::memory_order_acquire) == 0) [[likely]]
    return true;
  unlock_biased();
  return false;
}

// Holds the lock for one call of the program. Calls may nest, as when a callback calls MPI.
class Locked {
public:
  // `call` is a static text that names the call in status reports.
  explicit Locked(const char *call) {
    using detail::lock_state;
    if (!detail::is_owner() && !detail::become_owner_or_share()) [[unlikely]] {
      outer_ = detail::enter_shared(call);
      return;
    }
    outer_ = lock_state.call.load(std::memory_order_relaxed);
    lock_state.call.store(call, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (detail::is_wanted() && outer_ == nullptr) [[unlikely]]
      detail::wait_for_non_owner();
  }
  explicit Locked(std::adopt_lock_t /*tag*/) : outer_(nullptr) {}
  [[gnu::always_inline]] ~Locked() {
    if (lock_is_shared()) [[unlikely]]
      detail::leave_shared(outer_);
    else
      detail::lock_state.call.store(outer_, std::memory_order_release);
  }
  Locked(const Locked &) = delete;
  Locked &operator=(const Locked &) = delete;

private:
  const char *outer_;
};

// As current_call(), for a caller that knows that it owns the lock.
inline const char *owners_call() { return detail::lock_state.call.load(std::memory_order_relaxed); }

// The name of the call in which this thread holds the lock, or null.
inline const char *current_call() {
  return detail::is_owner() ? owners_call() : detail::call_holding_shared_lock();
}

// The rest is for waiting, for callbacks and for the service thread.

// Registers the process for membarrier(2), or shares the lock if the kernel lacks that. Call it
// before any thread is started.
void prepare_lock();

// Whether a thread that holds the lock for long should let another in.
bool lock_is_wanted();
// The same question, for a thread that is not the owner.
bool lock_is_contended();

// Whether the lock is biased, and its owner has it. Any thread may ask, and the answer may be
// stale.
inline bool owner_is_in_call() {
  return detail::lock_state.call.load(std::memory_order_relaxed) != nullptr;
}

// Releases the lock for its own lifetime, however deeply the calls that hold it are nested.
class [[gnu::visibility("default")]] Unlocked {
public:
  Unlocked();
  ~Unlocked();
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;

private:
  const char *call_;
};

// Holds the lock on a thread that is not its owner, such as the service thread. While the lock is
// biased this costs microseconds.
class NonOwnerLocked {
public:
  NonOwnerLocked();
  ~NonOwnerLocked();
  NonOwnerLocked(const NonOwnerLocked &) = delete;
  NonOwnerLocked &operator=(const NonOwnerLocked &) = delete;
};

} // namespace weft::progress
