// Many peers: the first message to each, and processes that come and go.
#include "growth.h"

#include <malloc.h>
#include <stdlib.h>
#include <time.h>

// Connections are made by a thread of the library, so all threads count.
static double process_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

// Rank 0 writes to all others at once, and each answers. A barrier would connect some beforehand.
CASE(first_contact, .size = 25, .size_is_ranks = true) {
  if (world_rank != 0) {
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    return 0;
  }
  MPI_Request *requests = allocate(2 * (size_t)size, sizeof(MPI_Request));
  int count = 0;
  const double start_ms = process_ms();
  for (int peer = 1; peer < size; ++peer) {
    MPI_Irecv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[count++]);
    MPI_Isend(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[count++]);
  }
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  return process_ms() - start_ms;
}

// The same, with one peer after the other.
CASE(first_contact_in_turn, .size = 25, .size_is_ranks = true) {
  const double start_ms = process_ms();
  for (int peer = 1; world_rank == 0 && peer < size; ++peer) {
    MPI_Send(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (world_rank != 0) {
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  return process_ms() - start_ms;
}

// The cost is what rank 0's heap keeps of processes that have ended.
CASE(spawn_and_disconnect, .size = 20, .unit = "KiB") {
  MPI_Comm inter;
  MPI_Comm_get_parent(&inter);
  if (inter != MPI_COMM_NULL) {
    MPI_Comm_disconnect(&inter);
    MPI_Finalize();
    exit(0);
  }
  size_t before = 0;
  for (int round = 0; round <= size; ++round) {
    MPI_Comm_spawn(program_path, (char *[]){"spawn_and_disconnect", "0", NULL}, 1, MPI_INFO_NULL, 0,
                   MPI_COMM_SELF, &inter, MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&inter);
    if (round == 0) before = mallinfo2().uordblks;
  }
  return ((double)mallinfo2().uordblks - (double)before) / 1024;
}
