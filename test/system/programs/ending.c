// Ends its job in the way that the arguments name. The last rank does it, while the others wait.
#include <mpi.h>

#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  const char *way = argv[1];
  int rank = 0;
  int size = 0;
  if (strcmp(way, "early") == 0) MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == size - 1) {
    if (strcmp(way, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, (int)strtol(argv[2], NULL, 10));
    if (strcmp(way, "mistake") == 0) MPI_Send(NULL, 0, MPI_INT, size, 0, MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  if (strcmp(way, "late") == 0) MPI_Barrier(MPI_COMM_WORLD);
  return 0;
}
