#include "framework/progress/engine.hpp"

#include "framework/progress/progress.hpp"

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
  const std::lock_guard lock(mutex);
  gate.call.store(call, std::memory_order_relaxed);
}

void share_engine() {
  if (engine_is_shared()) return;
  shared_call = gate.call.exchange(nullptr, std::memory_order_release);
  mutex.lock();
  gate.shared.store(true, std::memory_order_relaxed);
}

const char *current_call() {
  return engine_is_shared() ? shared_call : gate.call.load(std::memory_order_relaxed);
}

void prepare_engine() {
  static std::once_flag registered;
  std::call_once(registered, pthread_atfork, nullptr, nullptr, forget_other_threads);
  if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) != 0) share_engine();
}

bool engine_is_wanted() {
  return gate.wanted.load(std::memory_order_relaxed) ||
         queued_threads.load(std::memory_order_relaxed) != 0;
}

Outside::Outside() : call_(current_call()) {
  if (engine_is_shared()) {
    shared_call = nullptr;
    mutex.unlock();
  } else {
    gate.call.store(nullptr, std::memory_order_release);
  }
}

Outside::~Outside() {
  if (engine_is_shared()) {
    detail::enter_shared(call_);
    return;
  }
  gate.call.store(call_, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (gate.wanted.load(std::memory_order_acquire)) detail::wait_for_borrower();
}

Borrowed::Borrowed() {
  lock_shared();
  if (engine_is_shared()) return;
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

Borrowed::~Borrowed() {
  gate.wanted.store(false, std::memory_order_release);
  mutex.unlock();
}

} // namespace weft::progress
