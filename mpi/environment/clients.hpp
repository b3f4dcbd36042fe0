// The World Model is one client of the library, and each session is another. MPI runs while there
// is any.
#pragma once

#include "framework/progress/lock.hpp"
#include "mpi/object.hpp"

#include <mutex>

namespace weft::mpi {

// Takes the place of progress::Locked where the library may start or stop: threads may begin
// sessions at once, while the engine still admits only one, or while MPI_Finalize has let go of it.
class Starting {
public:
  explicit Starting(const char *call) : lock_(mutex_), inside_(call) {}

private:
  static std::recursive_mutex mutex_;

  std::lock_guard<std::recursive_mutex> lock_;
  progress::Locked inside_;
};

// `session` is null for the World Model.
void add_client(const Object *session, bool many_threads);

// Finishes what the client's communicators have begun.
//
// If the World Model is the last on every rank, the processes leave the job together. But each rank
// ends and starts sessions at its own pace, so otherwise it leaves only when it exits.
void drop_client(const Object *session);

// False in a forked child, which gets here through the exit handlers that it inherits.
bool is_founding_process();

// This process's rank in its job, or -1 before the first client.
int own_rank();

} // namespace weft::mpi
