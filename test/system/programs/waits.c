// Ranks that wait in known ways. Each scene makes the file "ready-RANK" just before its last wait,
// and those that can end do so once the file "go" exists.
#include "gate.h"

#include <mpi.h>

#include <string.h>

static int rank;
static char bytes[256];

static void receive(int source, int tag, MPI_Comm comm) {
  MPI_Recv(bytes, sizeof bytes, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE);
}

// Rank 1 sends with the wrong tag, and waits for the reply. The rest go on to MPI_Finalize.
static void wrong_tag(void) {
  if (rank == 1) MPI_Send(bytes, 1, MPI_BYTE, 0, 8, MPI_COMM_WORLD);
  say_ready(rank);
  if (rank < 2) receive(1 - rank, rank == 0 ? 7 : 9, MPI_COMM_WORLD);
}

// Rank 0 waits for rank 1, which computes, while rank 2 floods rank 0.
static void flood(void) {
  enum { count = 20000 };
  MPI_Comm work;
  MPI_Comm_dup(MPI_COMM_WORLD, &work);
  MPI_Comm_set_name(work, "my \"work\"");
  say_ready(rank);
  if (rank == 0) {
    receive(1, 7, work);
    for (int index = 0; index < count; ++index) receive(2, 3, work);
  } else if (rank == 1) {
    compute_until_go();
    MPI_Send(bytes, 1, MPI_BYTE, 0, 7, work);
  } else {
    for (int index = 0; index < count; ++index) MPI_Send(bytes, sizeof bytes, MPI_BYTE, 0, 3, work);
  }
  MPI_Comm_free(&work);
}

// Rank 0 waits for rank 1, which computes.
static void slow(void) {
  say_ready(rank);
  if (rank == 0) receive(1, 7, MPI_COMM_WORLD);
  if (rank != 1) return;
  compute_until_go();
  MPI_Send(bytes, 1, MPI_BYTE, 0, 7, MPI_COMM_WORLD);
}

// Rank 0 keeps probing for a message that never comes.
static void probing(void) {
  say_ready(rank);
  while (rank == 0 && access("go", F_OK) != 0)
    MPI_Iprobe(1, 7, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "wrong-tag") == 0) wrong_tag();
  if (strcmp(argv[1], "flood") == 0) flood();
  if (strcmp(argv[1], "slow") == 0) slow();
  if (strcmp(argv[1], "probing") == 0) probing();
  MPI_Finalize();
}
