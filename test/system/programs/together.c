// usage: together SEED ROUNDS THREADS [device] [dies]
// A random legal program, which checks every word that it receives. Each thread plays the rounds on
// a communicator of its own. With "device", buffers are in any of CUDA's kinds of memory. With
// "dies", one rank is killed at a random moment, and the others play the broken round again.
#include <mpi.h>

#include <mpi-ext.h>

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST = 1 << 18, MOST_THREADS = 4 }; // The first is in ints.
#define IGNORE MPI_STATUS_IGNORE

static unsigned seed;
static int rounds, world_rank, world_size;
static bool uses_device, loses_a_rank;
static void *cuda;

static _Thread_local MPI_Comm comm;
static _Thread_local int thread, rank, size, salt;
static _Thread_local unsigned dice; // All ranks draw the same numbers.
static _Thread_local bool has_failed;

static int below(int bound) { return rand_r(&dice) % bound; }
// Every order of magnitude is as likely.
static int any_length(int longest) { return 1 + below(1 + ((longest - 1) >> below(18))); }
static int any_rank(void) { return below(1000) % size; }

// A rank that meets a failure frees the others, and its further calls of the round fail at once.
static bool ok(int code) {
  assert(code == MPI_SUCCESS || loses_a_rank);
  if (code != MPI_SUCCESS && !has_failed) MPIX_Comm_revoke(comm);
  has_failed |= code != MPI_SUCCESS;
  return code == MPI_SUCCESS;
}

// ---- Buffers ----

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CUDA(name, types, ...) assert(((int(*) types)dlsym(cuda, #name))(__VA_ARGS__) == 0)

static void use_device(void) {
  void *context = NULL;
  CUDA(cuInit, (unsigned), 0);
  CUDA(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
  CUDA(cuCtxSetCurrent, (void *), context);
}

struct ints {
  int *at, count;
  enum { MALLOC, ALLOC_MEM, DEVICE, MANAGED } memory;
};

static int value(int owner, int index) { return (salt + owner * 7919 + index) % 1000003; }

static void copy(struct ints ints, void *to, const void *from) {
  const size_t bytes = ints.count * sizeof(int);
  if (ints.memory < DEVICE) memcpy(to, from, bytes);
  if (ints.memory >= DEVICE) CUDA(cuMemcpy, (void *, const void *, size_t), to, from, bytes);
  if (ints.memory >= DEVICE) CUDA(cuStreamSynchronize, (void *), NULL);
}

// Ranks differ in the kind of memory.
static struct ints make(int count, int owner) {
  struct ints made = {NULL, count, (below(4) + rank * below(4)) % (uses_device ? 4 : 2)};
  const size_t bytes = count * sizeof(int);
  void **base = (void **)&made.at;
  if (made.memory == MALLOC) made.at = malloc(bytes);
  if (made.memory == ALLOC_MEM) MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, base);
  if (made.memory == DEVICE) CUDA(cuMemAlloc_v2, (void **, size_t), base, bytes);
  if (made.memory == MANAGED) CUDA(cuMemAllocManaged, (void **, size_t, unsigned), base, bytes, 1);
  int *image = malloc(bytes);
  for (int index = 0; index < count; ++index) image[index] = value(owner, index);
  copy(made, made.at, image);
  free(image);
  return made;
}

static void release(struct ints ints) {
  if (ints.memory == MALLOC) free(ints.at);
  if (ints.memory == ALLOC_MEM) MPI_Free_mem(ints.at);
  if (ints.memory >= DEVICE) CUDA(cuMemFree_v2, (void *), ints.at);
}

static _Thread_local int *image; // What EXPECT has last read.

// Checks that `formula` of `index` gives each element.
#define EXPECT(ints, formula)                                                                      \
  do {                                                                                             \
    copy(ints, image, (ints).at);                                                                  \
    for (int index = 0; index < (ints).count && !has_failed; ++index)                              \
      assert(image[index] == (formula));                                                           \
  } while (0)

static int sum_at(int index) {
  int sum = 0;
  for (int owner = 0; owner < size; ++owner) sum += value(owner, index);
  return sum;
}

// ---- Rounds ----

// One rank may stay outside MPI, so that its transfers advance in the background.
static void compute(void) {
  const int laggard = any_rank(), time_us = below(3) == 0 ? below(4000) : 0;
  if (laggard == rank) usleep(time_us);
}

static void finish(int count, MPI_Request requests[]) {
  compute();
  int is_done = below(2);
  while (!is_done && ok(MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE))) continue;
  ok(MPI_Waitall(count, requests, MPI_STATUSES_IGNORE));
}

static void shift(void) {
  const int distance = any_rank(), length = any_length(LONGEST / 2), stride = 1 + below(2);
  const int to = (rank + distance) % size, from = (rank + size - distance) % size;
  const struct ints out = make(length * stride, rank), in = make(length, -1);
  MPI_Datatype spread;
  MPI_Type_vector(length, 1, stride, MPI_INT, &spread);
  MPI_Type_commit(&spread);
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  ok((below(3) ? MPI_Isend : MPI_Issend)(out.at, 1, spread, to, 1, comm, &requests[0]));
  MPI_Type_free(&spread);
  MPI_Message message;
  if (below(3) != 0)
    ok(MPI_Irecv(in.at, length, MPI_INT, from, MPI_ANY_TAG, comm, &requests[1]));
  else if (ok(MPI_Mprobe(from, 1, comm, &message, IGNORE)))
    ok(MPI_Imrecv(in.at, length, MPI_INT, &message, &requests[1]));
  finish(2, requests);
  EXPECT(in, value(from, index * stride));
  release(out), release(in);
}

static void flood(void) {
  const int root = any_rank(), count = 1 + below(100);
  const struct ints data = make(any_length(4096), rank);
  compute();
  for (int tag = 0; tag < count && rank != root; ++tag)
    ok(MPI_Send(data.at, data.count, MPI_INT, root, tag, comm));
  int next_tag[size];
  memset(next_tag, 0, sizeof next_tag);
  MPI_Status status;
  for (int left = count * (size - 1); rank == root && left > 0 && !has_failed; --left) {
    if (!ok(MPI_Recv(data.at, data.count, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status)))
      break;
    assert(status.MPI_TAG == next_tag[status.MPI_SOURCE]++);
    EXPECT(data, value(status.MPI_SOURCE, index));
  }
  ok(MPI_Barrier(comm)); // A wildcard would match the next round's messages.
  release(data);
}

static void reduce_beside_broadcast(void) {
  const int root = any_rank(), length = any_length(LONGEST);
  const struct ints news = make(any_length(LONGEST), rank), own = make(length, rank),
                    sums = make(length, -1);
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  ok(MPI_Ibcast(news.at, news.count, MPI_INT, root, comm, &requests[0]));
  ok(below(2) ? MPI_Allreduce(own.at, sums.at, length, MPI_INT, MPI_SUM, comm)
              : MPI_Iallreduce(own.at, sums.at, length, MPI_INT, MPI_SUM, comm, &requests[1]));
  finish(2, requests);
  EXPECT(news, value(root, index));
  EXPECT(sums, sum_at(index));
  release(news), release(own), release(sums);
}

static void all_to_all(void) {
  const int length = any_length(LONGEST / world_size);
  const struct ints out = make(length * size, rank), in = make(length * size, -1);
  for (int turns = 1 + below(length < 1000 ? 40 : 2); turns > 0; --turns)
    ok(MPI_Alltoall(out.at, length, MPI_INT, in.at, length, MPI_INT, comm));
  EXPECT(in, value(index / length, rank * length + index % length));
  release(out), release(in);
}

// A persistent ring and a persistent reduction, started several times.
static void restart(void) {
  const int length = any_length(LONGEST / 4), from = (rank + size - 1) % size;
  const struct ints out = make(length, rank), in = make(length, -1), sums = make(length, -1);
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  ok(MPI_Send_init(out.at, length, MPI_INT, (rank + 1) % size, 2, comm, &requests[0]));
  ok(MPI_Recv_init(in.at, length, MPI_INT, from, 2, comm, &requests[1]));
  ok(MPI_Allreduce_init(out.at, sums.at, length, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL,
                        &requests[2]));
  for (int turns = 1 + below(4); turns > 0 && !has_failed; --turns) {
    ok(MPI_Startall(3, requests));
    finish(3, requests);
  }
  for (int each = 0; each < 3; ++each)
    if (requests[each] != MPI_REQUEST_NULL) MPI_Request_free(&requests[each]);
  EXPECT(in, value(from, index));
  EXPECT(sums, sum_at(index));
  release(out), release(in), release(sums);
}

// Each rank puts into the next one's window, and then reads that back under a lock.
static void one_sided(void) {
  const int length = any_length(LONGEST / 4), next = (rank + 1) % size;
  const struct ints out = make(length, rank), in = make(length, -1), memory = make(length, -1);
  MPI_Win win;
  if (ok(MPI_Win_create(memory.at, length * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL, comm,
                        &win))) {
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    if (ok(MPI_Win_fence(0, win)))
      ok(MPI_Put(out.at, length, MPI_INT, next, 0, length, MPI_INT, win));
    compute();
    if (ok(MPI_Win_fence(MPI_MODE_NOSUCCEED, win)) && ok(MPI_Barrier(comm)) &&
        ok(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win))) {
      ok(MPI_Get(in.at, length, MPI_INT, next, 0, length, MPI_INT, win));
      ok(MPI_Win_unlock(next, win));
    }
    ok(MPI_Win_free(&win));
  }
  EXPECT(memory, value((rank + size - 1) % size, index));
  EXPECT(in, value(rank, index));
  release(out), release(in), release(memory);
}

// Each rank writes a block, and reads the next one's.
static void through_file(void) {
  const int length = any_length(LONGEST / 4), next = (rank + 1) % size;
  const MPI_Offset bytes = length * (MPI_Offset)sizeof(int);
  const struct ints out = make(length, rank), in = make(length, -1);
  char name[32];
  snprintf(name, sizeof name, "thread-%d.dat", thread);
  MPI_File file;
  if (ok(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file))) {
    MPI_Request request = MPI_REQUEST_NULL;
    ok(MPI_File_iwrite_at_all(file, rank * bytes, out.at, length, MPI_INT, &request));
    finish(1, &request);
    ok(MPI_File_sync(file));
    ok(MPI_Barrier(comm));
    ok(MPI_File_read_at_all(file, next * bytes, in.at, length, MPI_INT, IGNORE));
    ok(MPI_File_close(&file));
  }
  EXPECT(in, value(next, index));
  release(out), release(in);
}

// ---- Playing ----

static void die_soon(void) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1 + seed * 77773 % 3000000}, 0);
}

// Returns whether the round has held on all ranks. If not, the survivors get a new communicator.
static bool agree_on_round(void) {
  int has_held = !has_failed;
  if (MPIX_Comm_agree(comm, &has_held) == MPI_SUCCESS && has_held) return true;
  MPI_Comm broken = comm;
  MPIX_Comm_shrink(broken, &comm);
  MPI_Comm_free(&broken);
  return has_failed = false;
}

static MPI_Comm comms[MOST_THREADS];

static void *play(void *own) {
  void (*const kinds[])(void) = {shift,      shift,   flood,     reduce_beside_broadcast,
                                 all_to_all, restart, one_sided, through_file};
  comm = *(MPI_Comm *)own;
  thread = (int)((MPI_Comm *)own - comms);
  image = malloc(LONGEST * sizeof(int));
  if (uses_device) use_device();
  const bool is_victim = loses_a_rank && world_rank == (int)(seed % world_size);
  for (int round = 0; round < rounds;) {
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (is_victim && thread == 0 && round == (int)(seed % rounds)) die_soon();
    dice = (seed * MOST_THREADS + thread) * 100003 + round;
    salt = below(1 << 20) + 7919;
    kinds[below(sizeof kinds / sizeof *kinds)]();
    round += !loses_a_rank || agree_on_round();
  }
  while (is_victim) pause();
  MPI_Comm_free(&comm);
  free(image);
  return NULL;
}

int main(int argc, char **argv) {
  seed = atoi(argv[1]);
  rounds = atoi(argv[2]);
  const int threads = atoi(argv[3]);
  for (int index = 4; index < argc; ++index) {
    uses_device |= strcmp(argv[index], "device") == 0;
    loses_a_rank |= strcmp(argv[index], "dies") == 0;
  }
  if (uses_device) assert((cuda = dlopen("libcuda.so.1", RTLD_LAZY)) != NULL);
  MPI_Init_thread(NULL, NULL, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  if (loses_a_rank) MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  // Unlike a duplicate, a shrunken communicator is made whoever dies meanwhile.
  for (int each = 0; each < threads; ++each)
    (loses_a_rank ? MPIX_Comm_shrink : MPI_Comm_dup)(MPI_COMM_WORLD, &comms[each]);
  pthread_t others[MOST_THREADS];
  for (int each = 1; each < threads; ++each)
    pthread_create(&others[each], NULL, play, &comms[each]);
  play(&comms[0]);
  for (int each = 1; each < threads; ++each) pthread_join(others[each], NULL);
  MPI_Finalize();
  puts("done");
  return 0;
}
