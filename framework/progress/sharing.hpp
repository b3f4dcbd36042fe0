// How the engine goes from being biased to one thread to being shared by many; see lock.hpp.
#pragma once

#pragma GCC visibility push(default)
namespace weft::progress {

// As share_lock(), for a thread that may be another than the biased one, which may be inside a
// call. The caller is not Locked, unless it is in the scope of a KeepingLock.
void admit_threads();

// Whether the program's threads have been admitted.
bool admits_threads();

// Marks where a thread runs the program's code without letting go of the biased engine.
class KeepingLock {
public:
  KeepingLock();
  ~KeepingLock();
  KeepingLock(const KeepingLock &) = delete;
  KeepingLock &operator=(const KeepingLock &) = delete;
};

// Between these two, a thread of Weft's own may call as the program's do. The second restores the
// bias, unless the program's threads have been admitted meanwhile. The caller is Locked.
void admit_helper_thread();
void dismiss_helper_thread();

} // namespace weft::progress
#pragma GCC visibility pop
