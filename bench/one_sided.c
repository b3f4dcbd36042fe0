// One-sided operations, each of which is complete at its target before the next begins.
#include "benchmark.h"

#include <stdlib.h>
#include <string.h>

enum { origin = 0, target = 1 };

static uint64_t *window_words;
static uint64_t fetches; // Of this batch.

// ---- Windows that MPI has allocated ----

static void allocate_window(struct trial *trial) {
  MPI_Win_allocate((MPI_Aint)((trial->stride + 1) * sizeof(uint64_t)), 1, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &window_words, &trial->window);
}

static void open_window(struct trial *trial) {
  allocate_window(trial);
  MPI_Win_lock_all(0, trial->window);
}

static void unlock_window(struct trial *trial) { MPI_Win_unlock_all(trial->window); }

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

// Both ranks put, each in an epoch with only the other.
static long put_after_post(struct trial *trial, long times) {
  const int other_rank = peer();
  MPI_Group world, other;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &other_rank, &other);
  for (long time = 0; time < times; time++) {
    MPI_Win_post(other, 0, trial->window);
    MPI_Win_start(other, 0, trial->window);
    MPI_Put(trial->outgoing, trial->bytes, MPI_BYTE, other_rank, 0, trial->bytes, MPI_BYTE,
            trial->window);
    MPI_Win_complete(trial->window);
    MPI_Win_wait(trial->window);
  }
  MPI_Group_free(&other);
  MPI_Group_free(&world);
  return times;
}

// ---- Windows over the program's own memory ----

static void create_window(struct trial *trial) {
  window_words = calloc(trial->stride + 1, sizeof(uint64_t));
  if (!window_words) fail("out of memory");
  MPI_Win_create(window_words, trial->bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &trial->window);
}

static void free_window(struct trial *trial) {
  MPI_Win_free(&trial->window);
  free(window_words);
}

// Both ranks put, as in a halo exchange.
static long put_between_fences(struct trial *trial, long times) {
  MPI_Win_fence(0, trial->window);
  for (long time = 0; time < times; time++) {
    MPI_Put(trial->outgoing, trial->bytes, MPI_BYTE, peer(), 0, trial->bytes, MPI_BYTE,
            trial->window);
    MPI_Win_fence(0, trial->window);
  }
  return times;
}

static void verify_exchanged(struct trial *trial) {
  memcpy(trial->incoming, window_words, trial->bytes);
  verify_from_peer(trial);
}

static long put_and_get_under_lock(struct trial *trial, long times) {
  for (long time = 0; time < times && world_rank == origin; time++) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, trial->window);
    put(trial, 1);
    MPI_Get(trial->incoming, trial->bytes, MPI_BYTE, target, 0, trial->bytes, MPI_BYTE,
            trial->window);
    MPI_Win_unlock(target, trial->window);
  }
  return times;
}

static void verify_locked(struct trial *trial) {
  if (world_rank == origin) expect_block(trial, 0, origin, 0);
}

const struct pattern window_patterns[] = {
    {"put", open_window, fill_window, put, verify_put, unlock_window},
    {"get", open_window, fill_window, get, verify_get, unlock_window},
    {"fetch", open_window, fill_window, fetch_and_add, verify_fetch, unlock_window},
    {"posted", allocate_window, fill_words, put_after_post, verify_exchanged},
    {"fenced", create_window, fill_words, put_between_fences, verify_exchanged, free_window},
    {"locked", create_window, fill_words, put_and_get_under_lock, verify_locked, free_window},
    {NULL},
};
