// Passes a megabyte round a ring and makes four collectives, one of them a barrier. Checks all.
#include <mpi.h>

#include <assert.h>
#include <stddef.h>

enum { COUNT = 1 << 18 };
static int sent[COUNT], received[COUNT];

int main(void) {
  int rank = 0;
  int size = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  const int previous = (rank + size - 1) % size;
  for (int index = 0; index < COUNT; ++index) sent[index] = index + rank;
  MPI_Sendrecv(sent, COUNT, MPI_INT, (rank + 1) % size, 0, received, COUNT, MPI_INT, previous, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int index = 0; index < COUNT; ++index) assert(received[index] == index + previous);

  int sum = 0;
  int highest = 0;
  int last = rank;
  MPI_Request request;
  MPI_Iallreduce(&rank, &highest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Bcast(&last, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  assert(sum == size * (size - 1) / 2 && highest == size - 1 && last == size - 1);
  MPI_Finalize();
  return 0;
}
