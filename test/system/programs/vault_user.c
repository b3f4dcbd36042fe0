// Sends and reduces buffers in the memory of the example accelerator, which no load may touch.
#include <mpi.h>

#include <assert.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { COUNT = 50000 };
static int host[COUNT];

static void copy(const void *from, void *to) {
  MPI_Sendrecv(from, COUNT, MPI_INT, 0, 0, to, COUNT, MPI_INT, 0, 0, MPI_COMM_SELF,
               MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int *device = mmap((void *)strtoull(argv[argc - 1], NULL, 0), 2 * sizeof host, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  assert(device != MAP_FAILED);
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int index = 0; index < COUNT; ++index) host[index] = index + rank;
  copy(host, device);
  MPI_Sendrecv(device, COUNT, MPI_INT, 1 - rank, 0, device + COUNT, COUNT, MPI_INT, 1 - rank, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, device + COUNT, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  copy(device + COUNT, host);
  for (int index = 0; index < COUNT; ++index) assert(host[index] == 2 * index + 1);
  return MPI_Finalize();
}
