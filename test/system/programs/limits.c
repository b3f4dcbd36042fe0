// Scenes for test_limits.py:
//   flood: rank 1 counts on 100 MB of buffering at rank 0
//   second-owner: each rank takes a handler id of the pml's
//   long-post: each rank posts one byte more than its transport carries
#include <mpi.h>
#include <weft/endpoint.h>
#include <weft/peers.h>

#include <stdlib.h>
#include <string.h>

static weft_turn ignore(weft_peer from, const void *message, size_t size) {
  (void)from, (void)message, (void)size;
  return WEFT_TURN_GOES_ON;
}

static void flood(int rank) {
  static char message[1000];
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  for (int number = 0; number < 100000; ++number)
    if (rank == 0)
      MPI_Recv(message, sizeof message, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
      MPI_Send(message, sizeof message, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Barrier(MPI_COMM_WORLD);
}

static void post_too_much(weft_endpoint *to) {
  const size_t size = to->route.limits.max_message;
  void *payload = calloc(size, 1);
  weft_endpoint_post(to, 40, "x", 1, payload, size, 0, NULL);
  free(payload);
}

int main(int argc, char **argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "flood") == 0) flood(rank);
  weft_start();
  if (strcmp(argv[1], "second-owner") == 0) weft_endpoint_handle(0, ignore, 0);
  if (strcmp(argv[1], "long-post") == 0) post_too_much(weft_endpoint_to(1 - rank));
  weft_stop();
  return MPI_Finalize();
}
