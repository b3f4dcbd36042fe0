// How the lock goes from being biased to one thread to being shared by many; see lock.hpp.
#pragma once

#pragma GCC visibility push(default)
namespace weft::progress {

// Works like share_lock(), but the caller need not be the lock's owner, and the owner may be inside
// a call. The caller must not hold the lock, except in the scope of a KeepingLock.
void admit_threads();

// Whether the program's threads have been admitted.
bool admits_threads();

// Marks a scope in which the owner runs the program's code without releasing the biased lock.
class KeepingLock {
public:
  KeepingLock();
  ~KeepingLock();
  KeepingLock(const KeepingLock &) = delete;
  KeepingLock &operator=(const KeepingLock &) = delete;
};

// Between these two calls the lock is shared, so that a helper thread of Weft's can take it as the
// program's threads do. The second call restores the bias, unless the program's threads have been
// admitted meanwhile. The caller holds the lock.
void admit_helper_thread();
void dismiss_helper_thread();

} // namespace weft::progress
#pragma GCC visibility pop
