// Two ranks that talk in the way that the argument names. Each says "ready" when the test may act.
#include "gate.h"

#include <mpi.h>
#include <weft/peers.h>

#include <string.h>

enum { COUNT = 8 << 20 }; // Far more than the kernel holds for a connection.
static int numbers[COUNT];
static int rank;

static void fill(int count) {
  for (int index = 0; index < count; ++index) numbers[index] = index;
}

static void check(int count) {
  for (int index = 0; index < count; ++index) assert(numbers[index] == index);
}

static void transfer(int count) {
  if (rank == 0) {
    fill(count);
    MPI_Ssend(numbers, count, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(numbers, count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check(count);
  }
}

// The first message leaves after "go". Until then "secret" holds the job's secret, and "id" rank
// 0's id.
static void later(void) {
  if (rank == 0) {
    FILE *file = fopen("secret", "w");
    fwrite(weft_secret(), 1, WEFT_SECRET_SIZE, file);
    fclose(file);
    file = fopen("id", "w");
    fprintf(file, "%llu", (unsigned long long)weft_peer_id(0));
    fclose(file);
  }
  say_ready(rank);
  compute_until_go();
  transfer(COUNT / 64);
}

static void endless(void) {
  transfer(1);
  say_ready(rank);
  for (;;) transfer(COUNT);
}

static void silent(void) {
  transfer(1);
  MPI_Barrier(MPI_COMM_WORLD);
  say_ready(rank);
  MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Rank 1 asks for a large message, and then computes until "go" without reading any of it.
static void full_socket(void) {
  MPI_Request request;
  if (rank == 0) {
    fill(COUNT);
    transfer(1);
    MPI_Isend(numbers, COUNT, MPI_INT, 1, 1, MPI_COMM_WORLD, &request);
    while (access("ready-1", F_OK) != 0) usleep(1000);
    say_ready(rank);
  } else {
    transfer(1);
    MPI_Probe(0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(numbers, COUNT, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    MPI_Test(&request, &(int){0}, MPI_STATUS_IGNORE);
    say_ready(rank);
    compute_until_go();
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check(COUNT);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "later") == 0 && rank < 2) later();
  if (strcmp(argv[1], "endless") == 0) endless();
  if (strcmp(argv[1], "silent") == 0) silent();
  if (strcmp(argv[1], "full-socket") == 0) full_socket();
  return MPI_Finalize();
}
