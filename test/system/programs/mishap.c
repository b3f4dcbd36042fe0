/* Rank 1 meets the fate that the argument names, while the others wait for a message from it. */
#include "gate.h"

#include <mpi.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *fate = argv[1];
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  MPI_Barrier(MPI_COMM_WORLD);

  if (strcmp(fate, "all-abort") == 0) MPI_Abort(MPI_COMM_WORLD, 10 + rank);
  if (strcmp(fate, "finalize-and-fail") == 0) {
    MPI_Finalize();
    return rank == 1 ? 5 : 0;
  }
  if (rank == 1) {
    say_ready(rank);
    if (strcmp(fate, "kill") == 0) raise(SIGKILL);
    if (strcmp(fate, "crash") == 0) abort();
    if (strcmp(fate, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(fate, "abort-256") == 0) MPI_Abort(MPI_COMM_WORLD, 256);
    if (strcmp(fate, "exit-3") == 0) exit(3);
    if (strcmp(fate, "exit-0") == 0) exit(0);
    puts("waiting");
    fflush(stdout);
  }
  MPI_Recv(NULL, 0, MPI_INT, rank == 1 ? 0 : 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
