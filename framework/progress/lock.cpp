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

detail::Gate detail::gate;

namespace {

using detail::gate;

// While the engine is biased only a borrower holds this, and the biased thread queues on it.
std::mutex mutex;
std::atomic<int> queued_threads{0};
thread_local const char *shared_call = nullptr;
thread_local int keeping_depth = 0;
std::atomic<bool> shared_for_good{false};

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

void lock_shared() {
  if (mutex.try_lock()) return;
  queued_threads.fetch_add(1, std::memory_order_relaxed);
  mutex.lock();
  queued_threads.fetch_sub(1, std::memory_order_relaxed);
}

// A forked child has only the thread that forked, and its exit handlers may call MPI_Finalize.
// It would wait for ever for another thread that held the engine at that moment.
void forget_other_threads() {
  gate.wanted.store(false, std::memory_order_relaxed);
  queued_threads.store(0, std::memory_order_relaxed);
  if (shared_call == nullptr) std::construct_at(&mutex);
}

// The caller is Locked, and stays so.
void end_bias() {
  if (lock_is_shared()) return;
  shared_call = gate.call.exchange(nullptr, std::memory_order_release);
  mutex.lock();
  gate.shared.store(true, std::memory_order_relaxed);
}

} // namespace

const char *detail::enter_shared(const char *call) {
  if (shared_call == nullptr) lock_shared();
  return std::exchange(shared_call, call);
}

void detail::leave_shared(const char *outer) {
  if (outer == nullptr) Wait::rouse_sleepers();
  shared_call = outer;
  if (outer == nullptr) mutex.unlock();
}

void detail::wait_for_borrower() {
  const char *call = gate.call.exchange(nullptr, std::memory_order_release);
  mutex.lock();
  if (lock_is_shared()) { // The borrower has ended the bias, so this thread keeps the mutex.
    shared_call = call;
    return;
  }
  gate.call.store(call, std::memory_order_relaxed);
  mutex.unlock();
}

void share_lock() {
  end_bias();
  shared_for_good = true;
}

void admit_threads() {
  if (shared_for_good) return;
  if (lock_is_shared() ? shared_call != nullptr : keeping_depth != 0) return share_lock();
  membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); // The library may not have started yet.
  const Borrowed borrowed;
  gate.shared.store(true, std::memory_order_relaxed);
  shared_for_good = true;
}

bool admits_threads() { return shared_for_good; }

KeepingLock::KeepingLock() { ++keeping_depth; }

KeepingLock::~KeepingLock() { --keeping_depth; }

void admit_helper_thread() { end_bias(); }

void dismiss_helper_thread() {
  if (shared_for_good) return;
  gate.call.store(std::exchange(shared_call, nullptr), std::memory_order_relaxed);
  gate.shared.store(false, std::memory_order_relaxed);
  mutex.unlock();
}

const char *current_call() {
  return lock_is_shared() ? shared_call : gate.call.load(std::memory_order_relaxed);
}

void prepare_lock() {
  static std::once_flag registered;
  std::call_once(registered, pthread_atfork, nullptr, nullptr, forget_other_threads);
  if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) != 0) share_lock();
}

bool lock_is_wanted() {
  return (gate.wanted.load(std::memory_order_relaxed) && !lock_is_shared()) ||
         queued_threads.load(std::memory_order_relaxed) != 0;
}

Unlocked::Unlocked() : call_(current_call()) {
  if (lock_is_shared()) {
    shared_call = nullptr;
    mutex.unlock();
  } else {
    gate.call.store(nullptr, std::memory_order_release);
  }
}

Unlocked::~Unlocked() {
  if (lock_is_shared()) {
    detail::enter_shared(call_);
    return;
  }
  gate.call.store(call_, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (gate.wanted.load(std::memory_order_acquire)) detail::wait_for_borrower();
}

Borrowed::Borrowed() {
  lock_shared();
  if (lock_is_shared()) return;
  // After the barrier, either the biased thread's entry is visible here, or it will see `wanted`.
  gate.wanted.store(true, std::memory_order_relaxed);
  membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  for (int look = 0; gate.call.load(std::memory_order_acquire) != nullptr; ++look) {
    if (look < 8)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

// If the borrower has ended the bias, `wanted` stays set. The biased thread may have found the
// engine unshared just before, and this sends it to the mutex all the same.
Borrowed::~Borrowed() {
  if (!lock_is_shared()) gate.wanted.store(false, std::memory_order_release);
  mutex.unlock();
}

} // namespace weft::progress
