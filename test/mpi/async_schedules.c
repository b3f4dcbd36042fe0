// Seeded schedules of the hand-over between the program's thread and the service thread. With a
// delay of microseconds, and pauses around that length, the two change places at every stage of
// every operation. All ranks draw the same operations from a seed, and each draws its own pauses.
#include "tools.h"

#include "collective_model.h"

#include <pthread.h>
#include <time.h>

enum { most_operations = 6, most_words = 80000 };

struct operation {
  struct call *collective; // Or else a shift round the ring of ranks.
  MPI_Request shift[2];
  int words, distance;
  uint32_t *out, *in;
};

static uint32_t draw(uint64_t *state, uint32_t limit) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*state >> 33U) % limit;
}

static int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void pause_somehow(uint64_t *pauses, MPI_Comm comm) {
  const uint32_t microseconds = draw(pauses, 1U << draw(pauses, 10));
  const int64_t end_ns = now_ns() + INT64_C(1000) * microseconds;
  int found = 0;
  switch (draw(pauses, 4)) {
  case 0: usleep(microseconds); break;
  case 1: MPI_Iprobe(MPI_ANY_SOURCE, most_operations, comm, &found, MPI_STATUS_IGNORE); break;
  case 2: // Calls that take the lock, but do not poll.
    while (now_ns() < end_ns) MPI_Comm_compare(comm, comm, &found);
    break;
  default:
    while (now_ns() < end_ns) continue;
  }
}

static struct operation begin(uint64_t *operations_seed, int tag, MPI_Comm comm, bool reduces) {
  struct operation operation = {.words = (int)draw(operations_seed, most_words) >>
                                         draw(operations_seed, 12),
                                .distance = 1 + (int)draw(operations_seed, world_size - 1)};
  if (reduces && draw(operations_seed, 2)) {
    const enum kind kind = draw(operations_seed, KIND_COUNT);
    const enum flavour flavour = draw(operations_seed, 8) ? PREDEFINED : ORDERED;
    operation.collective =
        prepare((struct trial){kind, NONBLOCKING, flavour, false, operation.words / 8, tag}, comm);
    issue(operation.collective);
    return operation;
  }
  operation.out = calloc(2 * (size_t)operation.words + 1, sizeof(uint32_t));
  operation.in = operation.out + operation.words;
  for (int index = 0; index < operation.words; ++index) operation.out[index] = index ^ world_rank;
  MPI_Isend(operation.out, operation.words, MPI_UINT32_T,
            (world_rank + operation.distance) % world_size, tag, comm, &operation.shift[0]);
  MPI_Irecv(operation.in, operation.words, MPI_UINT32_T, MPI_ANY_SOURCE, tag, comm,
            &operation.shift[1]);
  return operation;
}

static void finish(struct operation *operation) {
  if (operation->collective) {
    MPI_Wait(&operation->collective->request, MPI_STATUS_IGNORE);
    verify(operation->collective);
    release(operation->collective);
    return;
  }
  MPI_Waitall(2, operation->shift, MPI_STATUSES_IGNORE);
  const int source = (world_rank + world_size - operation->distance) % world_size;
  for (int index = 0; index < operation->words; ++index)
    CHECK_EQ(operation->in[index], index ^ source);
  free(operation->out);
}

static void run_schedule(int seed, MPI_Comm comm, bool reduces) {
  uint64_t operations_seed = seed, pauses = (uint64_t)seed * world_size + world_rank;
  struct operation begun[most_operations];
  const int count = 1 + (int)draw(&operations_seed, most_operations);
  for (int index = 0; index < count; ++index) {
    begun[index] = begin(&operations_seed, index, comm, reduces);
    pause_somehow(&pauses, comm);
  }
  for (int step = 0, first = (int)draw(&pauses, count); step < count; ++step) {
    finish(&begun[(first + step) % count]);
    pause_somehow(&pauses, comm);
  }
  MPI_Barrier(comm); // The next schedule's wildcards must not take this one's messages.
}

static void run_schedules_and_expect_takeovers(void) {
  start_tools(MPI_THREAD_SINGLE);
  MPI_T_pvar_session session = new_pvar_session();
  MPI_T_pvar_handle takeovers = meter(session, "mpi_async_takeovers", MPI_T_PVAR_CLASS_COUNTER);
  OK(MPI_T_pvar_start(session, takeovers));
  for (int seed = 0; seed < 20 + scaled(400); ++seed) run_schedule(seed, MPI_COMM_WORLD, true);
  CHECK_GT(reading(session, takeovers), 0);
}

TEST(the_threads_change_places_at_any_moment, .ranks = "2 3",
     .params = "mpi_async_progress_delay=20us") {
  run_schedules_and_expect_takeovers();
}

TEST(likewise_with_waits_that_sleep_at_once, .ranks = "2",
     .params = "mpi_async_progress_delay=20us mpi_spin_time=0 btl_sm_single_copy=false") {
  run_schedules_and_expect_takeovers();
}

static void *run_shifts(void *comm) {
  for (int seed = 0; seed < scaled(400); ++seed) run_schedule(seed, *(MPI_Comm *)comm, false);
  return NULL;
}

TEST(likewise_with_two_threads_of_the_program, .ranks = "2", .thread_level = MPI_THREAD_MULTIPLE,
     .params = "mpi_async_progress_delay=20us mpi_spin_time=50us") {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, run_shifts, &comm), 0);
  run_schedules_and_expect_takeovers();
  pthread_join(thread, NULL);
  MPI_Comm_free(&comm);
}
