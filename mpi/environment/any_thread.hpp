// Error codes and info objects, which any thread may use at every thread level.
#pragma once

#include "framework/progress/lock.hpp"

#include <mutex>
#include <optional>

#pragma GCC visibility push(default)
namespace weft::mpi {

// Guards such a call in place of progress::Locked, which admits only one thread at a time
// at the lower thread levels.
class AnyThreadLock {
public:
  explicit AnyThreadLock(const char *call)
      : inside_(progress::threads_may_overlap() ? std::make_optional<progress::Locked>(call)
                                                : std::nullopt),
        lock_(mutex_) {}

private:
  static std::mutex mutex_;

  std::optional<progress::Locked> inside_;
  std::lock_guard<std::mutex> lock_;
};

} // namespace weft::mpi
#pragma GCC visibility pop
