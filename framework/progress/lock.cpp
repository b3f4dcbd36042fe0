#include "framework/progress/lock.hpp"

#include "framework/progress/progress.hpp"
#include "framework/progress/sharing.hpp"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

namespace weft::progress {

constinit detail::LockState detail::lock_state;

namespace {

using detail::lock_state;

// While the lock is biased, only a non-owner holds this mutex for long. The owner takes it just to
// wait for that thread.
std::mutex mutex;
// Keeps the bias from passing to a new owner while threads are being admitted, after which the old
// owner may call at any time.
std::mutex handover_mutex;
std::atomic<int> queued_threads{0};
thread_local const char *shared_call = nullptr;

// The bits of LockState::admitted.
constexpr std::uint8_t programs_threads = 1, helper_thread = 2;

void set_detour(std::uint8_t detour, bool is_set) {
  if (is_set)
    lock_state.detours.fetch_or(detour, std::memory_order_relaxed);
  else
    lock_state.detours.fetch_and(~detour, std::memory_order_release);
}

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

void lock_shared() {
  if (mutex.try_lock()) return;
  queued_threads.fetch_add(1, std::memory_order_relaxed);
  mutex.lock();
  queued_threads.fetch_sub(1, std::memory_order_relaxed);
}

// A forked child has only the thread that forked, and its exit handlers may call MPI_Finalize. It
// would wait for ever for another thread that held the lock at that moment.
void forget_other_threads() {
  set_detour(detail::wanted, false);
  queued_threads.store(0, std::memory_order_relaxed);
  if (shared_call == nullptr) std::construct_at(&mutex);
  std::construct_at(&handover_mutex);
  if (lock_is_shared() || detail::is_owner()) return;
  lock_state.call.store(nullptr, std::memory_order_relaxed);
  lock_state.owner.store(__builtin_thread_pointer(), std::memory_order_relaxed);
}

// Turns the lock into a mutex. The caller holds the lock before and after.
void end_bias() {
  if (lock_is_shared()) return;
  shared_call = lock_state.call.exchange(nullptr, std::memory_order_release);
  mutex.lock();
  lock_state.owner.store(nullptr, std::memory_order_relaxed);
}

} // namespace

// Returns whether this thread is now the owner. Otherwise the lock is shared.
bool detail::become_owner_or_share() {
  if (lock_is_shared()) return false;
  {
    const std::lock_guard guard(handover_mutex);
    if (lock_state.owner == &lock_state || !threads_may_overlap()) {
      lock_state.owner = __builtin_thread_pointer();
      return true;
    }
  }
  membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); // Weft may not have started yet.
  const NonOwnerLocked locked;
  lock_state.owner = nullptr;
  return false;
}

const char *detail::enter_shared(const char *call) {
  if (shared_call == nullptr) lock_shared();
  return std::exchange(shared_call, call);
}

void detail::leave_shared(const char *outer) {
  if (outer == nullptr) Wait::wake_sleepers();
  shared_call = outer;
  if (outer == nullptr) mutex.unlock();
}

void detail::wait_for_non_owner() {
  const char *call = lock_state.call.exchange(nullptr, std::memory_order_release);
  lock_shared();
  if (lock_is_shared()) { // The non-owner has ended the bias, so this thread keeps the mutex.
    shared_call = call;
    return;
  }
  lock_state.call.store(call, std::memory_order_relaxed);
  mutex.unlock();
}

void allow_hot_calls(bool allowed) { set_detour(detail::no_hot_calls, !allowed); }

void admit_threads() {
  const std::lock_guard guard(handover_mutex);
  lock_state.admitted |= programs_threads;
}

bool admits_threads() { return (lock_state.admitted & programs_threads) != 0; }

void admit_helper_thread() {
  lock_state.admitted |= helper_thread;
  end_bias();
}

void dismiss_helper_thread() {
  const std::lock_guard guard(handover_mutex);
  if (admits_threads()) return;
  lock_state.admitted = 0;
  lock_state.owner = __builtin_thread_pointer();
  lock_state.call.store(std::exchange(shared_call, nullptr), std::memory_order_relaxed);
  mutex.unlock();
}

const char *detail::call_holding_shared_lock() { return shared_call; }

void prepare_lock() {
  static std::once_flag registered;
  std::call_once(registered, pthread_atfork, nullptr, nullptr, forget_other_threads);
  if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0) return;
  admit_threads();
  end_bias();
}

bool lock_is_wanted() { return (detail::is_wanted() && !lock_is_shared()) || lock_is_contended(); }

bool lock_is_contended() { return queued_threads.load(std::memory_order_relaxed) != 0; }

Unlocked::Unlocked() : call_(lock_is_shared() ? shared_call : owners_call()) {
  if (lock_is_shared()) {
    shared_call = nullptr;
    mutex.unlock();
  } else {
    lock_state.call.store(nullptr, std::memory_order_release);
  }
}

Unlocked::~Unlocked() {
  if (lock_is_shared()) {
    detail::enter_shared(call_);
    return;
  }
  lock_state.call.store(call_, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (detail::is_wanted()) detail::wait_for_non_owner();
}

NonOwnerLocked::NonOwnerLocked() {
  lock_shared();
  if (lock_is_shared()) return;
  // After the barrier, either the owner's store to `call` is visible here, or the owner will see
  // `wanted`.
  set_detour(detail::wanted, true);
  membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  for (int attempt = 0; lock_state.call.load(std::memory_order_acquire) != nullptr; ++attempt) {
    if (attempt < 8)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

// If this thread has ended the bias, `wanted` stays set. The owner may have found the lock biased
// just before, and `wanted` sends it to the mutex all the same.
NonOwnerLocked::~NonOwnerLocked() {
  if (!lock_is_shared()) set_detour(detail::wanted, false);
  mutex.unlock();
}

} // namespace weft::progress
