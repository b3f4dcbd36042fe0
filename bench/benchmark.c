// Times patterns in short batches. For each batch it prints a line:
//
//   PATTERN/BYTES  microseconds-per-operation  bounce-before-ns  bounce-after-ns
#include "benchmark.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Long enough to dwarf the clock, short enough that the cores rarely move meanwhile.
static const double batch_s = 0.004;
static const size_t page_bytes = 4096;

int world_rank;
int world_size;

void fail(const char *reason) {
  fprintf(stderr, "benchmark: rank %d: %s\n", world_rank, reason);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  exit(EXIT_FAILURE);
}

double clock_s(int clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *allocate(size_t bytes) {
  void *memory = aligned_alloc(page_bytes, (bytes / page_bytes + 1) * page_bytes);
  if (!memory) fail("out of memory");
  return memset(memory, 0, bytes);
}

static void *allocate_buffer(const struct trial *trial) {
  size_t bytes = trial->blocks * trial->stride * sizeof(uint64_t);
  if (!trial->by_alloc_mem) return allocate(bytes);
  void *memory = NULL;
  MPI_Alloc_mem((MPI_Aint)bytes + 1, MPI_INFO_NULL, &memory);
  return memset(memory, 0, bytes);
}

static void free_buffer(const struct trial *trial, void *buffer) {
  if (trial->by_alloc_mem)
    MPI_Free_mem(buffer);
  else
    free(buffer);
}

static const struct pattern *find_pattern(const char *name) {
  const struct pattern *lists[] = {basic_patterns,   application_patterns, collective_patterns,
                                   overlap_patterns, window_patterns,      file_patterns,
                                   bare_patterns};
  for (size_t list = 0; list < sizeof lists / sizeof(void *); list++)
    for (const struct pattern *pattern = lists[list]; pattern->name; pattern++)
      if (strcmp(pattern->name, name) == 0) return pattern;
  fail("no such pattern");
}

static struct trial open_trial(const struct pattern *pattern, int bytes) {
  struct trial trial = {.bytes = bytes,
                        .blocks = 1,
                        .stride = (bytes + 7) / 8,
                        .type = MPI_BYTE,
                        .window = MPI_WIN_NULL,
                        .file = MPI_FILE_NULL};
  if (pattern->shape) pattern->shape(&trial);
  trial.outgoing = allocate_buffer(&trial);
  trial.incoming = allocate_buffer(&trial);
  trial.requests = allocate(trial.blocks * sizeof(MPI_Request));
  return trial;
}

static void close_trial(const struct pattern *pattern, struct trial *trial) {
  if (pattern->close) pattern->close(trial);
  if (trial->window != MPI_WIN_NULL) MPI_Win_free(&trial->window);
  if (trial->file != MPI_FILE_NULL) MPI_File_close(&trial->file);
  if (trial->type != MPI_BYTE) MPI_Type_free(&trial->type);
  free(trial->requests);
  free_buffer(trial, trial->incoming);
  free_buffer(trial, trial->outgoing);
}

static double slowest(double seconds) {
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

struct batch {
  double seconds;
  long operations;
  double bounce_before_ns;
  double bounce_after_ns;
};

static struct batch run_batch(const struct pattern *pattern, struct trial *trial, long times) {
  trial->batch++;
  pattern->fill(trial);
  MPI_Barrier(MPI_COMM_WORLD);
  struct batch batch = {.bounce_before_ns = bounce_ns()};
  double start_s = clock_s(CLOCK_MONOTONIC);
  batch.operations = pattern->repeat(trial, times);
  batch.seconds = slowest(clock_s(CLOCK_MONOTONIC) - start_s);
  batch.bounce_after_ns = bounce_ns();
  pattern->verify(trial);
  return batch;
}

static void measure(const char *row, double budget_s) {
  char name[32];
  int bytes = 0;
  if (sscanf(row, "%31[^/]/%d", name, &bytes) < 1 || bytes < 0) fail("a row is PATTERN/BYTES");
  const struct pattern *pattern = find_pattern(name);
  struct trial trial = open_trial(pattern, bytes);

  // The first batch pays for connections and page faults, so it does not count.
  run_batch(pattern, &trial, 1);
  long times = 1;
  double start_s = clock_s(CLOCK_MONOTONIC);
  for (int printed = 0; !printed || slowest(clock_s(CLOCK_MONOTONIC) - start_s) < budget_s;) {
    struct batch batch = run_batch(pattern, &trial, times);
    if (batch.seconds < batch_s / 2) {
      times *= batch.seconds < batch_s / 8 ? 8 : 2;
      continue;
    }
    printed++;
    if (world_rank == 0)
      printf("%s %g %.0f %.0f\n", row, 1e6 * batch.seconds / (double)batch.operations,
             batch.bounce_before_ns, batch.bounce_after_ns);
  }
  close_trial(pattern, &trial);
}

// Measures each row that comes through this rank's pipe in the folder, for the seconds that follow
// its name, and sleeps in between.
static void measure_on_demand(const char *folder) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/shared", folder);
  if (world_size == 2) open_bounce(path);
  snprintf(path, sizeof path, "%s/%d", folder, world_rank);
  FILE *rows = fopen(path, "r");
  if (!rows) fail("cannot open the pipe that names the rows");
  char row[64], seconds[32];
  while (fscanf(rows, "%63s %31s", row, seconds) == 2) {
    measure(row, strtod(seconds, NULL));
    if (world_rank == 0) puts("done");
    fflush(stdout);
  }
  fclose(rows);
}

int main(int argc, char **argv) {
  int wanted =
      argc == 2 && strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  if (provided < wanted) fail("this library lacks MPI_THREAD_MULTIPLE");
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  if (world_size < 2) fail("needs at least two ranks");
  if (argc >= 4) {
    if (world_size == 2) open_bounce(argv[1]);
    for (int row = 3; row < argc; row++) measure(argv[row], strtod(argv[2], NULL));
  } else if (argc == 3 && strcmp(argv[1], "on-demand") == 0) {
    measure_on_demand(argv[2]);
  } else if (argc != 2 || !run_scenario(argv[1])) {
    fail("usage: benchmark SCRATCH-FILE SECONDS-PER-ROW PATTERN/BYTES..., or benchmark SCENARIO, "
         "or benchmark on-demand FOLDER");
  }
  MPI_Finalize();
  return EXIT_SUCCESS;
}
