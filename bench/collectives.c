// The collective patterns, each with a check of its result.
#include "benchmark.h"

#include <stdlib.h>

static long barrier(struct trial *trial, long times) {
  (void)trial;
  for (long time = 0; time < times; time++) MPI_Barrier(MPI_COMM_WORLD);
  return times;
}

// Whole numbers, so that their sum is exact in any order.
static void fill_doubles(struct trial *trial) {
  double *terms = (double *)trial->outgoing;
  for (int index = 0; index < trial->blocks * (int)trial->stride; index++)
    terms[index] = index + trial->batch + world_rank;
}

static long allreduce(struct trial *trial, long times) {
  int count = trial->bytes / (int)sizeof(double);
  for (long time = 0; time < times; time++)
    MPI_Allreduce(trial->outgoing, trial->incoming, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return times;
}

// Checks sums over the first so many ranks, of their terms from `first` on.
static void expect_sums(const struct trial *trial, int ranks, int first) {
  const double *sums = (const double *)trial->incoming;
  for (int index = 0; index < trial->bytes / (int)sizeof *sums; index++)
    if (sums[index] != ranks * (first + index + trial->batch + (ranks - 1) / 2.0))
      fail("got a wrong sum");
}

static void verify_sums(struct trial *trial) { expect_sums(trial, world_size, 0); }

static long reduce(struct trial *trial, long times) {
  int count = trial->bytes / (int)sizeof(double);
  for (long time = 0; time < times; time++)
    MPI_Reduce(trial->outgoing, trial->incoming, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  return times;
}

static void verify_reduce(struct trial *trial) {
  if (world_rank == 0) verify_sums(trial);
}

static long scan(struct trial *trial, long times) {
  int count = trial->bytes / (int)sizeof(double);
  for (long time = 0; time < times; time++)
    MPI_Scan(trial->outgoing, trial->incoming, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return times;
}

static void verify_scan(struct trial *trial) { expect_sums(trial, world_rank + 1, 0); }

static long reduce_scatter(struct trial *trial, long times) {
  for (long time = 0; time < times; time++)
    MPI_Reduce_scatter_block(trial->outgoing, trial->incoming, (int)trial->stride, MPI_DOUBLE,
                             MPI_SUM, MPI_COMM_WORLD);
  return times;
}

static void verify_reduce_scatter(struct trial *trial) {
  expect_sums(trial, world_size, world_rank * (int)trial->stride);
}

static MPI_Request planned = MPI_REQUEST_NULL;

static long restart_allreduce(struct trial *trial, long times) {
  if (planned == MPI_REQUEST_NULL)
    MPI_Allreduce_init(trial->outgoing, trial->incoming, trial->bytes / (int)sizeof(double),
                       MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &planned);
  for (long time = 0; time < times; time++) {
    MPI_Start(&planned);
    MPI_Wait(&planned, MPI_STATUS_IGNORE);
  }
  return times;
}

static void free_planned(struct trial *trial) {
  (void)trial;
  MPI_Request_free(&planned);
}

// A chain of multiplications that touches no memory.
static void compute(long steps) {
  static volatile uint64_t result = 1;
  uint64_t value = result;
  for (long step = 0; step < steps; step++) value = value * 0x9e3779b97f4a7c15 + 1;
  result = value;
}

// As a pipelined solver does: it computes in four parts, about as long in all as the reduction
// takes, and tests after each.
static long overlap_allreduce(struct trial *trial, long times) {
  enum { parts = 4, least_steps = 64, bytes_per_step = 64 };
  for (long time = 0; time < times; time++) {
    MPI_Request request;
    MPI_Iallreduce(trial->outgoing, trial->incoming, trial->bytes / (int)sizeof(double), MPI_DOUBLE,
                   MPI_SUM, MPI_COMM_WORLD, &request);
    for (int part = 0, done = 0; part < parts; part++) {
      compute(least_steps + trial->bytes / bytes_per_step);
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return times;
}

static long bcast_from_each(struct trial *trial, long times) {
  for (long time = 0; time < times; time++)
    for (int root = 0; root < world_size; root++)
      MPI_Bcast(root == world_rank ? trial->outgoing : trial->incoming, trial->bytes, MPI_BYTE,
                root, MPI_COMM_WORLD);
  return times * world_size;
}

static void verify_from_last_root(struct trial *trial) {
  int last = world_size - 1;
  expect_block(trial, 0, world_rank == last ? last - 1 : last, 0);
}

static void block_per_rank(struct trial *trial) {
  if (trial->bytes % sizeof(uint64_t)) fail("this pattern needs a multiple of 8 bytes");
  trial->blocks = world_size;
}

static long alltoall(struct trial *trial, long times) {
  for (long time = 0; time < times; time++)
    MPI_Alltoall(trial->outgoing, trial->bytes, MPI_BYTE, trial->incoming, trial->bytes, MPI_BYTE,
                 MPI_COMM_WORLD);
  return times;
}

static void verify_from_all(struct trial *trial) {
  for (int rank = 0; rank < world_size; rank++) expect_block(trial, rank, rank, world_rank);
}

static long allgather(struct trial *trial, long times) {
  for (long time = 0; time < times; time++)
    MPI_Allgather(trial->outgoing, trial->bytes, MPI_BYTE, trial->incoming, trial->bytes, MPI_BYTE,
                  MPI_COMM_WORLD);
  return times;
}

static void verify_allgather(struct trial *trial) {
  for (int rank = 0; rank < world_size; rank++) expect_block(trial, rank, rank, 0);
}

static long gather(struct trial *trial, long times) {
  for (long time = 0; time < times; time++)
    MPI_Gather(trial->outgoing, trial->bytes, MPI_BYTE, trial->incoming, trial->bytes, MPI_BYTE, 0,
               MPI_COMM_WORLD);
  return times;
}

static void verify_gather(struct trial *trial) {
  if (world_rank == 0) verify_allgather(trial);
}

static long scatter(struct trial *trial, long times) {
  for (long time = 0; time < times; time++)
    MPI_Scatter(trial->outgoing, trial->bytes, MPI_BYTE, trial->incoming, trial->bytes, MPI_BYTE, 0,
                MPI_COMM_WORLD);
  return times;
}

static void verify_scatter(struct trial *trial) { expect_block(trial, 0, 0, world_rank); }

// In words: from half of a block to all of it.
static int uneven_count(const struct trial *trial, int sender, int receiver) {
  return (int)(trial->stride * (4 - (sender + 2 * receiver) % 3) / 4);
}

// One side of a call whose counts differ. Each block has its usual place.
struct uneven_side {
  int *counts, *displacements;
};

static struct uneven_side list_side(const struct trial *trial, int sender, int receiver) {
  int *numbers = malloc(2 * sizeof(int) * world_size);
  if (!numbers) fail("out of memory");
  struct uneven_side side = {numbers, numbers + world_size};
  for (int rank = 0; rank < world_size; rank++) {
    side.counts[rank] = uneven_count(trial, sender == MPI_ANY_SOURCE ? rank : sender,
                                     receiver == MPI_ANY_SOURCE ? rank : receiver);
    side.displacements[rank] = rank * (int)trial->stride;
  }
  return side;
}

static void expect_uneven(struct trial *trial, int receiver) {
  for (int rank = 0; rank < world_size; rank++) {
    struct trial shorter = *trial;
    shorter.bytes = uneven_count(trial, rank, receiver) * (int)sizeof(uint64_t);
    expect_block(&shorter, rank, rank, receiver);
  }
}

static long allgatherv(struct trial *trial, long times) {
  struct uneven_side in = list_side(trial, MPI_ANY_SOURCE, 0);
  for (long time = 0; time < times; time++)
    MPI_Allgatherv(trial->outgoing, in.counts[world_rank], MPI_UINT64_T, trial->incoming, in.counts,
                   in.displacements, MPI_UINT64_T, MPI_COMM_WORLD);
  free(in.counts);
  return times;
}

static void verify_allgatherv(struct trial *trial) { expect_uneven(trial, 0); }

static long gatherv(struct trial *trial, long times) {
  struct uneven_side in = list_side(trial, MPI_ANY_SOURCE, 0);
  for (long time = 0; time < times; time++)
    MPI_Gatherv(trial->outgoing, in.counts[world_rank], MPI_UINT64_T, trial->incoming, in.counts,
                in.displacements, MPI_UINT64_T, 0, MPI_COMM_WORLD);
  free(in.counts);
  return times;
}

static void verify_gatherv(struct trial *trial) {
  if (world_rank == 0) verify_allgatherv(trial);
}

static long alltoallv(struct trial *trial, long times) {
  struct uneven_side out = list_side(trial, world_rank, MPI_ANY_SOURCE);
  struct uneven_side in = list_side(trial, MPI_ANY_SOURCE, world_rank);
  for (long time = 0; time < times; time++)
    MPI_Alltoallv(trial->outgoing, out.counts, out.displacements, MPI_UINT64_T, trial->incoming,
                  in.counts, in.displacements, MPI_UINT64_T, MPI_COMM_WORLD);
  free(in.counts);
  free(out.counts);
  return times;
}

static void verify_alltoallv(struct trial *trial) { expect_uneven(trial, world_rank); }

static long dup_and_free(struct trial *trial, long times) {
  (void)trial;
  for (long time = 0; time < times; time++) {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_free(&copy);
  }
  return times;
}

const struct pattern collective_patterns[] = {
    {"barrier", NULL, nothing, barrier, nothing},
    {"allreduce", NULL, fill_doubles, allreduce, verify_sums},
    {"allreduce_init", NULL, fill_doubles, restart_allreduce, verify_sums, free_planned},
    {"overlap", NULL, fill_doubles, overlap_allreduce, verify_sums},
    {"reduce", NULL, fill_doubles, reduce, verify_reduce},
    {"scan", NULL, fill_doubles, scan, verify_scan},
    {"reduce_scatter", block_per_rank, fill_doubles, reduce_scatter, verify_reduce_scatter},
    {"bcast", NULL, fill_words, bcast_from_each, verify_from_last_root},
    {"gather", block_per_rank, fill_words, gather, verify_gather},
    {"scatter", block_per_rank, fill_words, scatter, verify_scatter},
    {"allgather", block_per_rank, fill_words, allgather, verify_allgather},
    {"alltoall", block_per_rank, fill_words, alltoall, verify_from_all},
    {"gatherv", block_per_rank, fill_words, gatherv, verify_gatherv},
    {"allgatherv", block_per_rank, fill_words, allgatherv, verify_allgatherv},
    {"alltoallv", block_per_rank, fill_words, alltoallv, verify_alltoallv},
    {"dup", NULL, nothing, dup_and_free, nothing},
    {NULL},
};
