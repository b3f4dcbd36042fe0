/* eager BYTES PEER: rank 0 prints whether a send of that size to PEER ended before its receive was
 * posted. A synchronous message follows the same path first, so an eager send has left by then. */
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum { DATA, MARK };

int main(int argc, char **argv) {
  static char sent[1 << 16], received[1 << 16];
  const int size = atoi(argv[1]), peer = atoi(argv[2]);
  int rank, ended = 0;
  MPI_Request send = MPI_REQUEST_NULL, mark = MPI_REQUEST_NULL;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == peer) MPI_Irecv(NULL, 0, MPI_BYTE, 0, MARK, MPI_COMM_WORLD, &mark);
  if (rank == 0) {
    MPI_Isend(sent, size, MPI_BYTE, peer, DATA, MPI_COMM_WORLD, &send);
    MPI_Ssend(NULL, 0, MPI_BYTE, peer, MARK, MPI_COMM_WORLD);
    MPI_Test(&send, &ended, MPI_STATUS_IGNORE);
    puts(ended ? "eager" : "waited");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == peer) MPI_Recv(received, size, MPI_BYTE, 0, DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  MPI_Wait(&mark, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
