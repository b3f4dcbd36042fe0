#include "mpi/environment/lifetime.hpp"

#include "framework/instance.hpp"
#include "framework/progress/engine.hpp"
#include "framework/report/report.hpp"
#include "mpi/collectives/explain.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/environment/api.hpp"
#include "mpi/point_to_point/buffered.hpp"

#include <atomic>

#include <pthread.h>
#include <unistd.h>

namespace weft::mpi {

bool running = false;

namespace {

enum class Phase { before, running, finalizing, after };

// Any thread may ask for the phase at any time. The rest is written before it leaves `before`.
std::atomic<Phase> phase{Phase::before};
int thread_level = MPI_THREAD_SINGLE;
int world_rank = 0;
pthread_t main_thread;
pid_t founding_process = 0;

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
}

// Delete callbacks are how libraries learn of the end, and they may still use all of MPI.
void announce_the_end() {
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
  if (phase == Phase::before) fail(MPI_ERR_OTHER, "MPI_Init has not been called");
  fail(MPI_ERR_OTHER, "MPI_Finalize has been called already");
}

int init_thread(const int *argc, char **const *argv, int required) {
  if (phase != Phase::before) fail(MPI_ERR_OTHER, "MPI has been initialised before");
  const char *level_name = name_of_level(required);

  instance::acquire();
  if (required == MPI_THREAD_MULTIPLE) progress::share_engine();
  Comm::start_all();
  explain_collectives(Comm::world().collectives());
  describe_launch(argc, argv, level_name);

  thread_level = required;
  world_rank = instance::job().rank;
  main_thread = pthread_self();
  founding_process = getpid();
  running = true;
  phase = Phase::running;
  return thread_level;
}

void init(const int *argc, char **const *argv) { init_thread(argc, argv, MPI_THREAD_SINGLE); }

void finalize() {
  if (phase == Phase::finalizing) fail(MPI_ERR_OTHER, "MPI_Finalize is under way already");

  // A forked child gets here through the exit handlers it inherits. The job is its parent's.
  if (getpid() == founding_process) {
    announce_the_end();
    finish_point_to_point();
    Comm::end_all();
    instance::release();
  }
  running = false;
  phase = Phase::after;
}

bool initialized() { return phase != Phase::before; }
bool finalized() { return phase == Phase::after; }
int query_thread() { return thread_level; }
bool is_thread_main() { return pthread_equal(pthread_self(), main_thread) != 0; }

void end_job(int code, std::string_view what) {
  const std::string who = phase == Phase::before ? fmt::format("process {}", getpid())
                                                 : fmt::format("rank {}", world_rank);
  const int status = static_cast<unsigned char>(code);
  report::abort_job(status != 0 ? status : 1,
                    fmt::format("{} on {} {}", who, get_processor_name(), what));
}

void abort_program(Later<Comm> /*comm*/, int errorcode) {
  end_job(errorcode, fmt::format("called MPI_Abort with code {}", errorcode));
}

} // namespace weft::mpi
