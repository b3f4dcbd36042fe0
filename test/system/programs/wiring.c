// usage: wiring LOG [FROM:TO...]. Sends one message for each pair. All ranks append their stderr to
// LOG, which puts their lines in one order, and mark there the return of MPI_Init.
#include <mpi.h>

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (dup2(open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO) < 0) return 1;
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  fprintf(stderr, "weft[%d] started rank %d\n", getpid(), rank);
  for (int index = 2; index < argc; ++index) {
    int from = 0;
    int to = 0;
    if (sscanf(argv[index], "%d:%d", &from, &to) != 2) return 1;
    if (rank == from) MPI_Send(NULL, 0, MPI_INT, to, 0, MPI_COMM_WORLD);
    if (rank == to) MPI_Recv(NULL, 0, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return 0;
}
