// Measurements that take a job of their own. Each prints lines of the form: NAME VALUE.
#include "benchmark.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double status_mib(const char *format) {
  FILE *status = fopen("/proc/self/status", "r");
  if (!status) fail("cannot read /proc/self/status");
  char line[256];
  double kib = 0;
  while (fgets(line, sizeof line, status) && sscanf(line, format, &kib) != 1) continue;
  fclose(status);
  return kib / 1024;
}

// The smallest real job. The driver times it from outside.
static void whole_job(void) {
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (ranks != world_size) fail("got a wrong sum");
  if (world_rank != 0) return;
  printf("resident %g\n", status_mib("VmRSS: %lf"));
  glob_t open_files;
  if (glob("/proc/self/fd/*", 0, NULL, &open_files) != 0) fail("cannot list /proc/self/fd");
  printf("descriptors %zu\n", open_files.gl_pathc);
  globfree(&open_files);
}

// The same, once every rank has exchanged a message with every other.
static void everyone(void) {
  for (int step = 1; step < world_size; step++)
    MPI_Sendrecv(NULL, 0, MPI_INT, (world_rank + step) % world_size, 0, NULL, 0, MPI_INT,
                 (world_rank + world_size - step) % world_size, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  whole_job();
}

static void blocked_receive(void) {
  int token = world_rank;
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 1) {
    sleep(2);
    MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  } else if (world_rank == 0) {
    double start_s = clock_s(CLOCK_MONOTONIC);
    double used_s = clock_s(CLOCK_PROCESS_CPUTIME_ID);
    MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    used_s = clock_s(CLOCK_PROCESS_CPUTIME_ID) - used_s;
    if (token != 1) fail("received wrong data");
    printf("cpu %g\n", 100 * used_s / (clock_s(CLOCK_MONOTONIC) - start_s));
  }
}

// While the root waits for rank 1, which is late, the other ranks run ahead and flood it.
static void reduce_loop(void) {
  enum { calls = 400000, count = 64, late_s = 3 };
  double terms[count];
  double sums[count];
  MPI_Barrier(MPI_COMM_WORLD);
  double before_mib = status_mib("VmRSS: %lf");
  double start_s = clock_s(CLOCK_MONOTONIC);
  if (world_rank == 1) sleep(late_s);
  for (int call = 0; call < calls; call++) {
    for (int index = 0; index < count; index++) terms[index] = call + index;
    MPI_Reduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    for (int index = 0; index < count && world_rank == 0; index++)
      if (sums[index] != world_size * terms[index]) fail("got a wrong sum");
  }
  if (world_rank != 0) return;
  printf("time %g\n", clock_s(CLOCK_MONOTONIC) - start_s - late_s);
  printf("growth %g\n", status_mib("VmHWM: %lf") - before_mib);
}

int run_scenario(const char *name) {
  if (strcmp(name, "job") == 0)
    whole_job();
  else if (strcmp(name, "everyone") == 0)
    everyone();
  else if (strcmp(name, "blocked") == 0)
    blocked_receive();
  else if (strcmp(name, "reduce-loop") == 0)
    reduce_loop();
  else if (strcmp(name, "sleepers") == 0)
    talk_among_sleepers();
  else if (strcmp(name, "threads") == 0)
    stream_from_threads();
  else if (strcmp(name, "busy") == 0)
    wait_for_busy_partner();
  else
    return 0;
  return 1;
}
