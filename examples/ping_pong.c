// Latency and bandwidth between two ranks.
//
//   mpicc -O2 ping_pong.c -o ping_pong && mpiexec -n 2 ./ping_pong
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum { largest_bytes = 2 << 20, batches = 5 };

static char buffer[largest_bytes];

static double one_way_s(int rank, int bytes, int trips) {
  double start_s = MPI_Wtime();
  for (int turn = 0; turn < 2 * trips; turn++) {
    if (turn % 2 == rank)
      MPI_Send(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
    else
      MPI_Recv(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return (MPI_Wtime() - start_s) / (2 * trips);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) {
    if (rank == 0) fprintf(stderr, "ping_pong: needs 2 ranks, not %d\n", size);
    MPI_Finalize();
    return EXIT_FAILURE;
  }

  if (rank == 0)
    printf("Ping-pong, best of %d batches\n%12s %14s %16s\n", batches, "bytes", "latency (us)",
           "bandwidth (MB/s)");
  for (int bytes = 8; bytes <= largest_bytes; bytes *= 8) {
    double best_s = 1e9;
    for (int batch = 0; batch < batches; batch++) {
      double batch_s = one_way_s(rank, bytes, bytes <= 4096 ? 2000 : 50);
      if (batch_s < best_s) best_s = batch_s;
    }
    if (rank == 0) printf("%12d %14.2f %16.0f\n", bytes, best_s * 1e6, bytes / best_s / 1e6);
  }
  MPI_Finalize();
  return EXIT_SUCCESS;
}
