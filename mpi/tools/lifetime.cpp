#include "mpi/tools/lifetime.hpp"

#include "framework/progress/sharing.hpp"
#include "mpi/tools/api.hpp"
#include "mpi/tools/catalog.hpp"
#include "mpi/tools/delivery.hpp"

#include <weft/report.h>

namespace weft::mpi::tools {
namespace {

int clients = 0;
int thread_level = MPI_THREAD_SINGLE;

bool is_thread_level(int level) {
  return level == MPI_THREAD_SINGLE || level == MPI_THREAD_FUNNELED ||
         level == MPI_THREAD_SERIALIZED || level == MPI_THREAD_MULTIPLE;
}

void make_catalog() try { the<Catalog>(); } catch (const std::runtime_error &error) {
  weft_warn("MPI_T_init_thread: %s", error.what());
  refuse(MPI_T_ERR_CANNOT_INIT);
}

} // namespace

int init_thread(int required, int *provided) try {
  if (!is_thread_level(required) || provided == nullptr) refuse(MPI_T_ERR_INVALID);
  // A tool's thread may call this while another thread is inside MPI, whatever MPI's own level is.
  if (required != MPI_THREAD_SINGLE) progress::admit_threads();
  const progress::Locked locked("MPI_T_init_thread");
  make_catalog();
  thread_level = clients++ == 0 ? required : std::max(thread_level, required);
  *provided = thread_level;
  return MPI_SUCCESS;
} catch (...) {
  return current_error_code();
}

void deliver_waiting_events() {
  if (clients != 0) deliver_events(MPI_T_CB_REQUIRE_NONE);
}

void finalize() {
  if (--clients != 0) return;
  free_registrations();
  free_performance_sessions();
  free_control_handles();
}

// Within another MPI call, such as in a reduction's function, callbacks may not use all of MPI.
Call::Call()
    : Call(progress::current_call() == nullptr ? MPI_T_CB_REQUIRE_NONE
                                               : MPI_T_CB_REQUIRE_MPI_RESTRICTED) {}

Call::Call(MPI_T_cb_safety safety) {
  if (clients != 0) deliver_events(safety);
  // A callback may have finalised the interface.
  if (clients == 0) refuse(MPI_T_ERR_NOT_INITIALIZED);
}

int current_error_code() {
  try {
    throw;
  } catch (const Refusal &refusal) {
    return refusal.code;
  } catch (const std::bad_alloc &) {
    return MPI_T_ERR_MEMORY;
  } catch (const std::exception &error) {
    weft_warn("%s", error.what());
    return MPI_T_ERR_INVALID;
  }
}

} // namespace weft::mpi::tools
