// The library's clients: the World Model is one, and each session is another. MPI runs for as long
// as there is a client.
#pragma once

#include "framework/progress/lock.hpp"
#include "mpi/object.hpp"

#include <mutex>

namespace weft::mpi {

// Guards a call that may start or stop the library, in place of progress::Locked. The lock alone is
// not enough: threads may begin sessions at once while it still admits only one, or while
// MPI_Finalize has released it.
class LifetimeLock {
public:
  explicit LifetimeLock(const char *call) : lock_(take_mutex()), locked_(call) {}

private:
  static std::unique_lock<std::recursive_mutex> take_mutex();

  static std::recursive_mutex mutex_;

  std::unique_lock<std::recursive_mutex> lock_;
  progress::Locked locked_;
};

// `session` is null for the World Model.
void add_client(const Object *session);

// Finishes what the client's communicators have begun.
//
// If the World Model is the last client on every rank, the processes leave the job together.
// Otherwise a process leaves only when it exits, since each rank starts and ends sessions at its
// own pace.
void drop_client(const Object *session);

// False in a forked child, which may call MPI from the exit handlers that it inherits.
bool is_original_process();

// This process's rank in its job, or -1 before the first client.
int own_rank();

} // namespace weft::mpi
