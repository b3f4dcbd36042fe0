// The engine: the one lock that guards all of Weft.
//
// Until `share_lock()`, it is biased: the program's one thread takes it with a plain store and a
// load, and the service thread pays for both sides, with membarrier(2), when it borrows it.
#pragma once

#include <atomic>

namespace weft::progress {

namespace detail {
struct alignas(64) Gate {
  std::atomic<const char *> call{nullptr}; // Set while the biased thread holds the engine.
  std::atomic<bool> wanted{false};         // The service thread asks for it, or has it.
  std::atomic<bool> shared{false};         // The bias has ended: all take the mutex.
};
[[gnu::visibility("default")]] extern Gate gate;
[[gnu::visibility("default")]] const char *enter_shared(const char *call);
[[gnu::visibility("default")]] void leave_shared(const char *outer);
[[gnu::visibility("default")]] void wait_for_borrower();
} // namespace detail

// Holds the engine for one call of the program. Calls may nest, as when a callback calls MPI.
class Locked {
public:
  // `call` is a static text that names the call in status reports.
  explicit Locked(const char *call) {
    using detail::gate;
    if (gate.shared.load(std::memory_order_relaxed)) [[unlikely]] {
      outer_ = detail::enter_shared(call);
      return;
    }
    outer_ = gate.call.load(std::memory_order_relaxed);
    gate.call.store(call, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (gate.wanted.load(std::memory_order_acquire) && outer_ == nullptr) [[unlikely]]
      detail::wait_for_borrower();
  }
  ~Locked() {
    if (detail::gate.shared.load(std::memory_order_relaxed)) [[unlikely]]
      detail::leave_shared(outer_);
    else
      detail::gate.call.store(outer_, std::memory_order_release);
  }
  Locked(const Locked &) = delete;
  Locked &operator=(const Locked &) = delete;

private:
  const char *outer_;
};

// Lets any number of the program's threads call at once from now on. The caller is Locked.
void share_lock();

// The call that this thread is Locked, or null.
const char *current_call();

// The rest is for waiting, for callbacks and for the service thread.

// Readies the bias, or ends it where the kernel lacks membarrier. Before any thread is started.
void prepare_lock();

inline bool lock_is_shared() { return detail::gate.shared.load(std::memory_order_relaxed); }

// Whether a thread that holds the engine for long should let another in.
bool lock_is_wanted();

// Lets go of the engine, however deeply it is held, for its lifetime.
class [[gnu::visibility("default")]] Unlocked {
public:
  Unlocked();
  ~Unlocked();
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;

private:
  const char *call_;
};

// Holds the engine on the service thread.
class Borrowed {
public:
  Borrowed();
  ~Borrowed();
  Borrowed(const Borrowed &) = delete;
  Borrowed &operator=(const Borrowed &) = delete;
};

} // namespace weft::progress
