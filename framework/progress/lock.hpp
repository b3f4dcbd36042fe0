// The one lock that guards all of Weft.
//
// The lock starts out biased to the program's one thread, its owner, which takes it with a plain
// store and a load. Any other thread, normally the service thread, pays for both sides: it orders
// the owner's accesses with membarrier(2). Once several threads of the program may call MPI, the
// lock becomes shared, which means an ordinary mutex.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace weft::progress {

namespace detail {
constexpr std::uint8_t wanted = 1; // Another thread waits for the lock, or has it.
constexpr std::uint8_t no_hot_calls = 2;
struct alignas(64) LockState {
  std::atomic<const char *> call{nullptr};         // The call in which the owner holds the lock.
  std::atomic<std::uint8_t> detours{no_hot_calls}; // What keeps the owner from going straight on.
  std::atomic<bool> shared{false};                 // The bias has ended: all take the mutex.
};
[[gnu::visibility("default")]] extern LockState lock_state;
inline bool is_wanted() {
  return (lock_state.detours.load(std::memory_order_acquire) & wanted) != 0;
}
[[gnu::visibility("default")]] const char *enter_shared(const char *call);
[[gnu::visibility("default")]] void leave_shared(const char *outer);
[[gnu::visibility("default")]] void wait_for_non_owner();
const char *call_holding_shared_lock();
} // namespace detail

// Says whether try_lock_biased() may succeed. Until the first call of this, it fails. The caller
// holds the lock.
void allow_hot_calls(bool allowed);

// Undoes try_lock_biased(), for a caller that has not let go of the lock meanwhile.
inline void unlock_biased() { detail::lock_state.call.store(nullptr, std::memory_order_release); }

// Takes the lock for an outermost call if it is biased and free, and hot calls are allowed.
// Otherwise it returns false without the lock. A Locked can adopt the lock, and releases it.
[[gnu::always_inline]] inline bool try_lock_biased(const char *call) {
  using detail::lock_state;
  if (lock_state.shared.load(std::memory_order_relaxed) ||
      lock_state.call.load(std::memory_order_relaxed) != nullptr) [[unlikely]]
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
    if (lock_state.shared.load(std::memory_order_relaxed)) [[unlikely]] {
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
    if (detail::lock_state.shared.load(std::memory_order_relaxed)) [[unlikely]]
      detail::leave_shared(outer_);
    else
      detail::lock_state.call.store(outer_, std::memory_order_release);
  }
  Locked(const Locked &) = delete;
  Locked &operator=(const Locked &) = delete;

private:
  const char *outer_;
};

// Lets any number of the program's threads call at once from now on. The caller holds the lock.
void share_lock();

// As current_call(), for a caller that knows that the lock is not shared.
inline const char *owners_call() { return detail::lock_state.call.load(std::memory_order_relaxed); }

// The name of the call in which this thread holds the lock, or null.
inline const char *current_call() {
  return detail::lock_state.shared.load(std::memory_order_relaxed)
             ? detail::call_holding_shared_lock()
             : owners_call();
}

// The rest is for waiting, for callbacks and for the service thread.

// Registers the process for membarrier(2), or shares the lock if the kernel lacks that. Call it
// before any thread is started.
void prepare_lock();

inline bool lock_is_shared() { return detail::lock_state.shared.load(std::memory_order_relaxed); }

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
