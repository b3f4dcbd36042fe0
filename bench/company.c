// Scenarios in which two ranks communicate among other ranks that sleep, or among other threads.
#define _GNU_SOURCE
#include "benchmark.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const double duration_s = 0.4;

static void take_core(int index) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  for (int core = 0, seen = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &cores) && seen++ != index) CPU_CLR(core, &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0) fail("cannot take a core of its own");
}

static void greet_the_talkers(void) {
  for (int talker = 0; talker < 2; talker++)
    for (int other = 2; other < world_size; other++)
      if (world_rank == talker || world_rank == other)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, talker + other - world_rank, 0, NULL, 0, MPI_BYTE,
                     talker + other - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void open_bounce_in_scratch_file(void) {
  char path[] = "/dev/shm/benchmark-XXXXXX";
  if (world_rank == 0 && close(mkstemp(path)) != 0) fail("cannot create a file to share");
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  open_bounce(path);
  if (world_rank == 0) unlink(path);
}

// The naps invite the cores to move, so that one job may see both placements.
static void talk(void) {
  enum { turns = 2000, batches_per_nap = 32, nap_us = 15000 };
  double end_s = clock_s(CLOCK_MONOTONIC) + 3 * duration_s;
  for (int more = 1, batch = 1; more; batch++) {
    if (batch % batches_per_nap == 0) usleep(nap_us);
    double before_ns = bounce_ns();
    double start_s = clock_s(CLOCK_MONOTONIC);
    for (long turn = 0, word = 0; turn < turns; turn++) {
      if (turn % 2 == world_rank) {
        MPI_Send(&turn, 1, MPI_LONG, 1 - world_rank, 0, MPI_COMM_WORLD);
      } else {
        MPI_Recv(&word, 1, MPI_LONG, 1 - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (word != turn) fail("received wrong data");
      }
    }
    double taken_s = clock_s(CLOCK_MONOTONIC) - start_s, after_ns = bounce_ns();
    if (world_rank == 0) {
      printf("latency %g %.0f %.0f\n", 1e6 * taken_s / turns, before_ns, after_ns);
      more = start_s < end_s;
      MPI_Send(&more, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    } else {
      MPI_Recv(&more, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
}

// The others sleep outside MPI, since most libraries would spin inside it.
void talk_among_sleepers(void) {
  greet_the_talkers();
  open_bounce_in_scratch_file();
  if (world_rank >= 2) {
    sleep(2);
    return;
  }
  usleep(500000); // Until all have left the barrier.
  take_core(world_rank);
  talk();
}

struct lane {
  pthread_t thread;
  MPI_Comm comm;
  long messages;
};

// Windows of messages that hold their numbers; the receiver's answer says whether to go on.
static void *stream_in_lane(void *argument) {
  enum { window = 64 };
  struct lane *lane = argument;
  double end_s = clock_s(CLOCK_MONOTONIC) + duration_s;
  for (int more = 1; more; lane->messages += window) {
    long words[window];
    MPI_Request requests[window];
    for (int index = 0; index < window; index++) {
      words[index] = world_rank == 0 ? lane->messages + index : -1;
      if (world_rank == 0)
        MPI_Isend(&words[index], 1, MPI_LONG, 1, 0, lane->comm, &requests[index]);
      else
        MPI_Irecv(&words[index], 1, MPI_LONG, 0, 0, lane->comm, &requests[index]);
    }
    MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
    for (int index = 0; index < window; index++)
      if (words[index] != lane->messages + index) fail("received wrong data");
    more = clock_s(CLOCK_MONOTONIC) < end_s;
    if (world_rank == 0)
      MPI_Recv(&more, 1, MPI_INT, 1, 0, lane->comm, MPI_STATUS_IGNORE);
    else
      MPI_Send(&more, 1, MPI_INT, 0, 0, lane->comm);
  }
  return NULL;
}

void stream_from_threads(void) {
  enum { thread_count = 4 };
  if (world_size != 2) fail("this scenario needs exactly two ranks");
  struct lane lanes[thread_count] = {0};
  for (int index = 0; index < thread_count; index++)
    MPI_Comm_dup(MPI_COMM_WORLD, &lanes[index].comm);
  MPI_Barrier(MPI_COMM_WORLD);
  double start_s = clock_s(CLOCK_MONOTONIC);
  for (int index = 0; index < thread_count; index++)
    if (pthread_create(&lanes[index].thread, NULL, stream_in_lane, &lanes[index]) != 0)
      fail("cannot start a thread");
  long messages = 0;
  for (int index = 0; index < thread_count; index++) {
    pthread_join(lanes[index].thread, NULL);
    messages += lanes[index].messages;
  }
  if (world_rank == 0)
    printf("message %g\n", 1e6 * (clock_s(CLOCK_MONOTONIC) - start_s) / (double)messages);
  for (int index = 0; index < thread_count; index++) MPI_Comm_free(&lanes[index].comm);
}
