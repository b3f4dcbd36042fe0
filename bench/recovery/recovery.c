// usage: recovery VICTIM
// Prints the microseconds from a kill, amid small allreduces, until the last survivor has finished
// an allreduce on the shrunken communicator. All ranks must be on one host, whose clock they share.
#include <mpi.h>

#include <mpi-ext.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { calls_before_kill = 200 };

static double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int rank = 0, size = 0, count = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int victim = atoi(argv[1]), one = 1;
  const int note = open("time_of_kill", O_RDWR | O_CREAT, 0600);

  double killed_us = 0;
  for (int call = 0;
       MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS; ++call) {
    if (rank != victim || call < calls_before_kill) continue;
    killed_us = now_us();
    if (pwrite(note, &killed_us, sizeof killed_us, 0) > 0) raise(SIGKILL);
  }
  MPI_Comm survivors;
  MPIX_Comm_revoke(MPI_COMM_WORLD);
  MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors);
  MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, survivors);
  double recovered_us = now_us();

  MPI_Allreduce(MPI_IN_PLACE, &recovered_us, 1, MPI_DOUBLE, MPI_MAX, survivors);
  MPI_Comm_rank(survivors, &rank);
  if (rank == 0 && count == size - 1 && pread(note, &killed_us, sizeof killed_us, 0) > 0)
    printf("recovered in %.0f us\n", recovered_us - killed_us);
  fflush(stdout);
  return MPI_Finalize();
}
