#include "mpi/environment/lifetime.hpp"

#include "framework/base/report/call_site.hpp"
#include "framework/base/report/report.hpp"
#include "framework/job/instance.hpp"
#include "framework/job/tools.hpp"
#include "framework/progress/service.hpp"
#include "framework/progress/sharing.hpp"
#include "framework/teams/mismatches.hpp"
#include "mpi/collectives/explain.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/dynamic/lifetime.hpp"
#include "mpi/environment/api.hpp"
#include "mpi/environment/clients.hpp"
#include "mpi/environment/memory_kinds.hpp"
#include "mpi/tools/lifetime.hpp"

#include <atomic>
#include <cstdio>

#include <pthread.h>
#include <unistd.h>

namespace weft::mpi {

namespace {

enum class Phase { before, running, finalizing, after };

// Any thread may read the phase at any time. The variables below are set before it leaves `before`.
std::atomic<Phase> phase{Phase::before};
int thread_level = MPI_THREAD_SINGLE;
pthread_t main_thread;

const char *name_of_level(int level) {
  switch (level) {
  case MPI_THREAD_SINGLE: return "MPI_THREAD_SINGLE";
  case MPI_THREAD_FUNNELED: return "MPI_THREAD_FUNNELED";
  case MPI_THREAD_SERIALIZED: return "MPI_THREAD_SERIALIZED";
  case MPI_THREAD_MULTIPLE: return "MPI_THREAD_MULTIPLE";
  default: fail(MPI_ERR_ARG, "required is {}, which is no thread level", level);
  }
}

void describe_launch(const int *argc, char **const *argv, const char *level_name) {
  const bool given = argc != nullptr && argv != nullptr;
  const Ref<Info> command = info_create_env(given ? *argc : 0, given ? *argv : nullptr);
  Info &environment = *find<Info>(MPI_INFO_ENV);
  for (const auto &[key, value] : command->entries()) environment.set(key, value);
  environment.set("maxprocs", std::to_string(instance::job().size));
  environment.set("thread_level", level_name);
  if (const std::string kinds = requested_memory_kinds(); !kinds.empty())
    environment.set(memory_kinds_key, kinds);
}

// Deletes the attributes of the predefined communicators. Their callbacks are how libraries learn
// of MPI_Finalize, and may still use all of MPI.
void delete_predefined_attributes() {
  phase = Phase::finalizing;
  try {
    Comm::self().attributes.clear(Comm::self());
    Comm::world().attributes.clear(Comm::world());
  } catch (const Error &) {
    phase = Phase::running;
    throw;
  }
}

} // namespace

void fail_not_running() {
  if (phase == Phase::before && !running && own_rank() >= 0)
    fail(MPI_ERR_OTHER, "all sessions have been finalized, and MPI_Init has not been called");
  if (phase == Phase::before) fail(MPI_ERR_OTHER, "MPI_Init has not been called");
  fail(MPI_ERR_OTHER, "MPI_Finalize has been called already");
}

int init_thread(const int *argc, char **const *argv, int required) {
  const LifetimeLock lock("MPI_Init");
  if (phase != Phase::before) fail(MPI_ERR_OTHER, "MPI has been initialised before");
  const char *level_name = name_of_level(required);

  add_client(nullptr);
  if (required == MPI_THREAD_MULTIPLE) progress::admit_threads();
  Comm::start_predefined();
  explain_collectives(Comm::world().collectives());
  describe_launch(argc, argv, level_name);
  connect_to_parent();

  thread_level = required;
  main_thread = pthread_self();
  phase = Phase::running;
  return thread_level;
}

void init(const int *argc, char **const *argv) { init_thread(argc, argv, MPI_THREAD_SINGLE); }

void finalize() {
  const LifetimeLock lock("MPI_Finalize");
  if (phase == Phase::finalizing) fail(MPI_ERR_OTHER, "MPI_Finalize is under way already");
  if (phase != Phase::running) fail_not_running();

  if (is_original_process()) {
    tools::deliver_waiting_events();
    delete_predefined_attributes();
    mismatches::look_for_leftovers();
    Comm::end_predefined();
  }
  drop_client(nullptr);
  phase = Phase::after;
}

bool initialized() { return phase != Phase::before; }
bool finalized() { return phase == Phase::after; }
int query_thread() { return thread_level; }
bool is_thread_main() { return pthread_equal(pthread_self(), main_thread) != 0; }

void end_job(int code, std::string_view what) {
  const std::string who =
      own_rank() < 0 ? fmt::format("process {}", getpid()) : fmt::format("rank {}", own_rank());
  const int status = static_cast<unsigned char>(code);
  if (!job::tools::in_use.empty()) job::tools::abort(!progress::is_service_thread());
  report::abort_job(status != 0 ? status : 1,
                    fmt::format("{} on {} {}{}", who, get_processor_name(), what,
                                call_site::in_words(weft_place_of(call_site::current()), ", ")));
}

void abort_program(Later<Comm> comm, int errorcode) {
  // In a job that tolerates failures, this is how a process gives up alone.
  if (comm.handle == MPI_COMM_SELF && phase == Phase::running && weft_tolerates_failures()) {
    std::fflush(nullptr);
    _exit(std::max(errorcode & 0xff, 1));
  }
  end_job(errorcode, fmt::format("called MPI_Abort with code {}", errorcode));
}

} // namespace weft::mpi
