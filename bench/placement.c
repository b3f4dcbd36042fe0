// Tells how close two ranks' cores are just now. In a virtual machine that changes within seconds,
// and changes most results threefold.
#include "benchmark.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { page_bytes = 4096, laps = 3, trips_per_lap = 100, patience_spins = 20000 };

static atomic_ulong *ball;
static unsigned long hits;

void *map_shared_file(const char *path, size_t bytes) {
  int file = open(path, O_RDWR | O_CREAT, 0600);
  if (file < 0 || ftruncate(file, (off_t)bytes) != 0) fail("cannot create a file to share");
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) fail("cannot map a file to share");
  close(file);
  return memory;
}

void open_bounce(const char *path) {
  ball = map_shared_file(path, page_bytes);
  if (world_rank == 0) atomic_store_explicit(ball, 0, memory_order_seq_cst);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void round_trip(void) {
  unsigned long mine = hits + world_rank;
  for (int spins = 0; atomic_load_explicit(ball, memory_order_acquire) != mine; spins++)
    if (spins > patience_spins) sched_yield(); // The peer may need this very core.
  atomic_store_explicit(ball, mine + 1, memory_order_release);
  hits += 2;
}

// Returns the best lap, because the first waits for the peer and any may be interrupted.
double bounce_ns(void) {
  if (!ball) return 0;
  double best_s = 1;
  for (int lap = 0; lap < laps; lap++) {
    double start_s = clock_s(CLOCK_MONOTONIC);
    for (int trip = 0; trip < trips_per_lap; trip++) round_trip();
    double lap_s = clock_s(CLOCK_MONOTONIC) - start_s;
    if (lap_s < best_s) best_s = lap_s;
  }
  return best_s * 1e9 / (2 * trips_per_lap);
}
