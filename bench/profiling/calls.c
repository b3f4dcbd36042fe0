// Prints the nanoseconds that each call takes in some loops of the shortest calls; see
// profiling.py.
#include <mpi.h>

#include <stdio.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;
static double in, out;
static MPI_Request never;

// Each pattern returns how many calls it has made.

static int send_receive(void) {
  MPI_Send(&out, 1, MPI_DOUBLE, rank, 0, WORLD);
  MPI_Recv(&in, 1, MPI_DOUBLE, rank, 0, WORLD, MPI_STATUS_IGNORE);
  return 2;
}

static int nonblocking(void) {
  MPI_Request requests[2];
  MPI_Irecv(&in, 1, MPI_DOUBLE, rank, 0, WORLD, requests);
  MPI_Isend(&out, 1, MPI_DOUBLE, rank, 0, WORLD, requests + 1);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  return 3;
}

static int test(void) {
  int done = 0;
  MPI_Test(&never, &done, MPI_STATUS_IGNORE);
  return 1;
}

static int allreduce(void) {
  MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return 1;
}

static int ping_pong(void) {
  for (int turn = 0; turn < 2; ++turn)
    if (turn == rank)
      MPI_Send(&out, 1, MPI_DOUBLE, 1 - rank, 0, WORLD);
    else
      MPI_Recv(&in, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  return 2;
}

// The best batch counts, since whatever disturbs one makes it slower.
static void measure(const char *name, int (*pattern)(void)) {
  double best = 1;
  for (int batch = 0; batch < 40; ++batch) {
    int calls = 0;
    const double start = MPI_Wtime();
    while (calls < 10000) calls += pattern();
    const double each = (MPI_Wtime() - start) / calls;
    if (each < best) best = each;
  }
  if (rank == 0) printf("%s/%d %f\n", name, size, best * 1e9);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  if (size == 1) {
    measure("send_receive", send_receive);
    measure("nonblocking", nonblocking);
    MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 1, WORLD, &never);
    measure("test", test);
    MPI_Cancel(&never);
    MPI_Wait(&never, MPI_STATUS_IGNORE);
  } else {
    measure("ping_pong", ping_pong);
  }
  measure("allreduce", allreduce);
  return MPI_Finalize();
}
