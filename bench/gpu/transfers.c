// Times buffers on a GPU as MPI moves them, and as a program stages them by hand through pinned
// memory. It needs two ranks and no toolkit: it opens CUDA's driver itself.
//
// usage: transfers SECONDS PATTERN/BYTES...
// Prints "PATTERN/BYTES MICROSECONDS MICROSECONDS-BY-HAND" for each.
#include <mpi.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *driver;
static int rank;
static char *device, *pinned;

static void require(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "rank %d: %s has failed\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// `types` are those of the function's parameters, in brackets.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CUDA(name, types, ...)                                                                     \
  require(((int(*) types)dlsym(driver, #name))(__VA_ARGS__) == 0, #name)

static void copy(void *to, const void *from, size_t size) {
  CUDA(cuMemcpy, (void *, const void *, size_t), to, from, size);
  CUDA(cuStreamSynchronize, (void *), NULL);
}

// The program's buffer holds `count` elements of `type`, within `extent` bytes.
struct data {
  int count;
  MPI_Datatype type;
  size_t extent;
};

static void pass_from(int sender, struct data data, bool by_hand) {
  char *buffer = by_hand ? pinned : device;
  if (by_hand && (rank == sender || data.type != MPI_DOUBLE)) copy(pinned, device, data.extent);
  if (rank == sender)
    MPI_Send(buffer, data.count, data.type, 1 - rank, 0, MPI_COMM_WORLD);
  else
    MPI_Recv(buffer, data.count, data.type, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (by_hand && rank != sender) copy(device, pinned, data.extent);
}

static void ping_pong(struct data data, bool by_hand) {
  pass_from(0, data, by_hand);
  pass_from(1, data, by_hand);
}

static void allreduce(struct data data, bool by_hand) {
  if (by_hand) copy(pinned, device, data.extent);
  MPI_Allreduce(MPI_IN_PLACE, by_hand ? pinned : device, data.count, data.type, MPI_MAX,
                MPI_COMM_WORLD);
  if (by_hand) copy(device, pinned, data.extent);
}

typedef void pattern(struct data, bool);

// Every pattern leaves rank 0's values in both ranks' buffers.
static double microseconds_of(pattern *run, struct data data, bool by_hand, double seconds) {
  double *values = (double *)pinned;
  const size_t count = data.extent / sizeof(double), step = data.type == MPI_DOUBLE ? 1 : 2;
  for (size_t at = 0; at < count; ++at) values[at] = rank == 0 ? (double)at : -1;
  copy(device, pinned, data.extent);
  run(data, by_hand);

  double taken = 0;
  int repeats = 1;
  for (;; repeats *= 2) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int turn = 0; turn < repeats; ++turn) run(data, by_hand);
    taken = MPI_Wtime() - start;
    MPI_Bcast(&taken, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (taken >= seconds) break;
  }
  copy(pinned, device, data.extent);
  for (size_t at = 0; at < count; at += step) require(values[at] == (double)at, "the data's check");
  return 1e6 * taken / repeats / (run == ping_pong ? 2 : 1);
}

static void measure(const char *key, double seconds) {
  const size_t bytes = strtoull(strchr(key, '/') + 1, NULL, 10);
  struct data data = {(int)(bytes / sizeof(double)), MPI_DOUBLE, bytes};
  if (strstr(key, "vector/") == key) {
    MPI_Type_vector(data.count, 1, 2, MPI_DOUBLE, &data.type);
    MPI_Type_commit(&data.type);
    data = (struct data){1, data.type, 2 * bytes};
  }
  pattern *run = strstr(key, "allreduce/") == key ? allreduce : ping_pong;
  CUDA(cuMemAlloc_v2, (char **, size_t), &device, data.extent);
  CUDA(cuMemHostAlloc, (char **, size_t, unsigned), &pinned, data.extent, 0);
  const double direct = microseconds_of(run, data, false, seconds);
  const double by_hand = microseconds_of(run, data, true, seconds);
  if (rank == 0) printf("%s %g %g\n", key, direct, by_hand);
  CUDA(cuMemFree_v2, (char *), device);
  CUDA(cuMemFreeHost, (char *), pinned);
}

int main(int argc, char **argv) {
  driver = dlopen("libcuda.so.1", RTLD_LAZY);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  require(driver, "loading CUDA's driver, libcuda.so.1,");
  int devices = 0;
  void *context = NULL;
  CUDA(cuInit, (unsigned), 0);
  CUDA(cuDeviceGetCount, (int *), &devices);
  CUDA(cuDevicePrimaryCtxRetain, (void **, int), &context, rank % devices);
  CUDA(cuCtxSetCurrent, (void *), context);
  for (int word = 2; word < argc; ++word) measure(argv[word], strtod(argv[1], NULL));
  MPI_Finalize();
}
