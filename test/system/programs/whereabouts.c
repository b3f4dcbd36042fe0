/* Exchanges a message between every pair of ranks, then prints "RANK/SIZE HOST NEIGHBOURS PROGRAM":
 * how many ranks share its host, and the number of its section on mpiexec's command line. */
#include <mpi.h>

#include <stdio.h>

int main(int argc, char **argv) {
  int rank, size, neighbours, length, has_program;
  int *program;
  char host[MPI_MAX_PROCESSOR_NAME];
  MPI_Comm local;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int step = 1; step < size; step++) {
    const int source = (rank + size - step) % size;
    int received = -1;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + step) % size, 0, &received, 1, MPI_INT, source, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (received != source) MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Get_processor_name(host, &length);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
  MPI_Comm_size(local, &neighbours);
  MPI_Comm_free(&local);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &has_program);
  printf("%d/%d %s %d %d\n", rank, size, host, neighbours, has_program ? *program : 0);
  return MPI_Finalize();
}
