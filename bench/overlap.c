// Communication that is meant to go on while a rank is outside MPI.
#include "benchmark.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// ---- A stencil that overlaps its halo exchange ----

// Each rank has a strip of a grid, twice: the old values and the new. A row is one message. Row 0
// is the halo, a copy of the peer's row 1.
enum { strip_bytes = 16 << 20, fewest_rows = 8, halo = 0, edge = 1 };

static void make_strips(struct trial *trial) {
  if (trial->bytes == 0) fail("a stencil needs a size");
  trial->blocks = strip_bytes / trial->bytes;
  if (trial->blocks < fewest_rows) trial->blocks = fewest_rows;
}

static void relax(const struct trial *trial, uint64_t *from, uint64_t *to, int first_row,
                  int end_row) {
  for (int row = first_row; row < end_row; row++) {
    const uint64_t *above = block(trial, from, row - 1), *here = block(trial, from, row),
                   *below = block(trial, from, row + 1);
    uint64_t *relaxed = block(trial, to, row);
    for (size_t column = 1; column + 1 < trial->stride; column++)
      relaxed[column] = (above[column] + below[column] + here[column - 1] + here[column + 1]) / 4;
  }
}

// Sweeps are bound by memory, so a rank that waits speeds the other up.
static void sweep(const struct trial *trial, uint64_t *from, uint64_t *to, int effort) {
  for (int done = 0; done < effort; done++) relax(trial, from, to, edge + 1, trial->blocks - 1);
}

// One sweep, and then arithmetic that is bound by the core, as chemistry is where a flame burns.
static void sweep_and_react(const struct trial *trial, uint64_t *from, uint64_t *to, int effort) {
  enum { substeps = 1 << 21 };
  sweep(trial, from, to, 1);
  uint64_t *cell = block(trial, to, edge + 1) + 1, state = *cell;
  for (int done = 0; done < effort * substeps; done++) state = state * state + (state >> 7U) + 1;
  *cell = state;
}

typedef void work_on_interior(const struct trial *, uint64_t *from, uint64_t *to, int effort);

static void step(struct trial *trial, uint64_t *from, uint64_t *to, work_on_interior *work,
                 int effort) {
  MPI_Request requests[2];
  MPI_Irecv(block(trial, from, halo), trial->bytes, MPI_BYTE, peer(), 0, MPI_COMM_WORLD,
            &requests[0]);
  MPI_Isend(block(trial, from, edge), trial->bytes, MPI_BYTE, peer(), 0, MPI_COMM_WORLD,
            &requests[1]);
  work(trial, from, to, effort);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  relax(trial, from, to, edge, edge + 1);
}

static long run_stencil(struct trial *trial, long times, work_on_interior *work, int first_effort,
                        int second_effort) {
  enum { least_pairs_of_steps = 4 }; // Ranks drift apart only over several steps.
  for (long pair = 0; pair < least_pairs_of_steps * times; pair++) {
    step(trial, trial->outgoing, trial->incoming, work, first_effort);
    step(trial, trial->incoming, trial->outgoing, work, second_effort);
  }
  return times * 2 * least_pairs_of_steps;
}

static long even_stencil(struct trial *trial, long times) {
  return run_stencil(trial, times, sweep, 2, 2);
}

// The same work in all, but it moves between the ranks, as it does where a solver iterates locally.
static long uneven_stencil(struct trial *trial, long times) {
  return run_stencil(trial, times, sweep, 1 + 2 * world_rank, 3 - 2 * world_rank);
}

static long reacting_stencil(struct trial *trial, long times) {
  return run_stencil(trial, times, sweep_and_react, 2 + 4 * world_rank, 6 - 4 * world_rank);
}

static uint64_t checksum_of_row(const struct trial *trial, int row) {
  uint64_t sum = 0;
  for (size_t column = 0; column < trial->stride; column++)
    sum = 31 * sum + block(trial, trial->incoming, row)[column];
  return sum;
}

static void verify_halo(struct trial *trial) {
  uint64_t sum = checksum_of_row(trial, edge);
  MPI_Sendrecv_replace(&sum, 1, MPI_UINT64_T, peer(), 0, peer(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  if (sum != checksum_of_row(trial, halo)) fail("received a wrong halo");
}

const struct pattern overlap_patterns[] = {
    {"stencil", make_strips, fill_words, even_stencil, verify_halo},
    {"stencil_uneven", make_strips, fill_words, uneven_stencil, verify_halo},
    {"stencil_reacting", make_strips, fill_words, reacting_stencil, verify_halo},
    {NULL},
};

// ---- A partner that is busy ----

enum { waiter = 0, busy = 1, words = (4 << 20) / sizeof(uint64_t) };
enum call { irecv, isend, strided_isend, iallreduce, call_count };

static void compute_for(double seconds) {
  for (double end_s = clock_s(CLOCK_MONOTONIC) + seconds; clock_s(CLOCK_MONOTONIC) < end_s;)
    continue;
}

// Starts this rank's side of what the busy rank calls. Returns whether this rank receives.
static bool start(enum call call, uint64_t *out, uint64_t *in, MPI_Datatype strided,
                  MPI_Request *request) {
  bool receives = call == iallreduce || (call == irecv) == (world_rank == busy);
  if (call == iallreduce)
    MPI_Iallreduce(out, in, words, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD, request);
  else if (receives)
    MPI_Irecv(in, words, MPI_UINT64_T, peer(), 0, MPI_COMM_WORLD, request);
  else if (call == strided_isend)
    MPI_Isend(out, 1, strided, peer(), 0, MPI_COMM_WORLD, request);
  else
    MPI_Isend(out, words, MPI_UINT64_T, peer(), 0, MPI_COMM_WORLD, request);
  return receives;
}

// Returns how long this rank has waited. The waiter starts only when the other has left MPI.
static double time_call(enum call call, double busy_s, uint64_t *out, uint64_t *in,
                        MPI_Datatype strided) {
  for (size_t index = 0; index < 2 * (size_t)words; index++) out[index] = index + call;
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == waiter) compute_for(busy_s / 100);
  MPI_Request request;
  double start_s = clock_s(CLOCK_MONOTONIC);
  bool receives = start(call, out, in, strided, &request);
  if (world_rank == busy) compute_for(busy_s);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  double waited_s = clock_s(CLOCK_MONOTONIC) - start_s;
  for (size_t index = 0; index < words && receives; index++)
    if (in[index] != (call == strided_isend ? 2 * index : index) + call)
      fail("received wrong data");
  return waited_s;
}

void wait_for_busy_partner(void) {
  const char *names[call_count] = {"irecv", "isend", "strided", "iallreduce"};
  uint64_t *out = malloc(3 * sizeof *out * words);
  if (!out) fail("out of memory");
  uint64_t *in = out + 2 * (size_t)words;
  MPI_Datatype strided;
  MPI_Type_vector(words, 1, 2, MPI_UINT64_T, &strided);
  MPI_Type_commit(&strided);
  for (enum call call = irecv; call < call_count; call++) {
    time_call(call, 0, out, in, strided); // For connections and page faults.
    double waited_s = time_call(call, 0.48, out, in, strided);
    if (world_rank == waiter) printf("%s %g\n", names[call], 1e3 * waited_s);
  }
  MPI_Type_free(&strided);
  free(out);
}
