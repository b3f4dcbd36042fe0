// Error codes and info objects, which any thread may use at every thread level.
#pragma once

#include "framework/progress/engine.hpp"

#include <mutex>
#include <optional>

#pragma GCC visibility push(default)
namespace weft::mpi {

// Takes the place of progress::Inside, which admits just one thread while the engine is biased.
class AnyThread {
public:
  explicit AnyThread(const char *call) {
    if (progress::engine_is_shared()) inside_.emplace(call);
    lock_ = std::unique_lock(mutex_);
  }

private:
  static std::mutex mutex_;

  std::optional<progress::Inside> inside_;
  std::unique_lock<std::mutex> lock_;
};

} // namespace weft::mpi
#pragma GCC visibility pop
