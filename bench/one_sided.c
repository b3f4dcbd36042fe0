// Rank 0 reaches into rank 1's window, and waits for each operation to complete there.
#include "benchmark.h"

#include <string.h>

enum { origin = 0, target = 1 };

static uint64_t *window_words;
static uint64_t fetches; // Of this batch.

static void open_window(struct trial *trial) {
  MPI_Win_allocate((MPI_Aint)((trial->stride + 1) * sizeof(uint64_t)), 1, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &window_words, &trial->window);
  MPI_Win_lock_all(0, trial->window);
}

static void fill_window(struct trial *trial) {
  fill_words(trial);
  MPI_Barrier(MPI_COMM_WORLD);
  memcpy(window_words, trial->outgoing, trial->bytes);
  MPI_Win_sync(trial->window);
}

static long put(struct trial *trial, long times) {
  for (long time = 0; time < times && world_rank == origin; time++) {
    MPI_Put(trial->outgoing, trial->bytes, MPI_BYTE, target, 0, trial->bytes, MPI_BYTE,
            trial->window);
    MPI_Win_flush(target, trial->window);
  }
  return times;
}

static void verify_put(struct trial *trial) {
  if (world_rank != target) return;
  MPI_Win_sync(trial->window);
  memcpy(trial->incoming, window_words, trial->bytes);
  expect_block(trial, 0, origin, 0);
}

static long get(struct trial *trial, long times) {
  for (long time = 0; time < times && world_rank == origin; time++) {
    MPI_Get(trial->incoming, trial->bytes, MPI_BYTE, target, 0, trial->bytes, MPI_BYTE,
            trial->window);
    MPI_Win_flush(target, trial->window);
  }
  return times;
}

static void verify_get(struct trial *trial) {
  if (world_rank == origin) expect_block(trial, 0, target, 0);
}

static long fetch_and_add(struct trial *trial, long times) {
  if (trial->bytes != sizeof(uint64_t)) fail("fetch works on 8 bytes");
  const uint64_t one = 1;
  for (long time = 0; time < times && world_rank == origin; time++) {
    MPI_Fetch_and_op(&one, trial->incoming, MPI_UINT64_T, target, 0, MPI_SUM, trial->window);
    MPI_Win_flush(target, trial->window);
  }
  fetches = times;
  return times;
}

static void verify_fetch(struct trial *trial) {
  if (world_rank == origin && *trial->incoming != word_of(trial, target, 0) + fetches - 1)
    fail("fetched a wrong value");
}

const struct pattern window_patterns[] = {
    {"put", open_window, fill_window, put, verify_put},
    {"get", open_window, fill_window, get, verify_get},
    {"fetch", open_window, fill_window, fetch_and_add, verify_fetch},
    {NULL},
};
