// A buffered send is complete at once, yet can be cancelled while its copy waits for a receive.
#include "harness.h"

enum { size = 1 << 20 };

static char message[size];
static char room[size + MPI_BSEND_OVERHEAD];

static int is_cancelled(MPI_Request *request) {
  MPI_Status status;
  int cancelled = -1;
  MPI_Cancel(request);
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled;
}

TEST(a_cancel_frees_the_attached_buffer, .ranks = "1 2") {
  const int next = (world_rank + 1) % world_size;
  MPI_Buffer_attach(room, sizeof room);
  MPI_Request request;
  MPI_Ibsend(message, size, MPI_CHAR, next, 0, MPI_COMM_WORLD, &request);
  CHECK_EQ(is_cancelled(&request), 1);

  MPI_Bsend_init(message, size, MPI_CHAR, next, 0, MPI_COMM_WORLD, &request);
  MPI_Start(&request);
  CHECK_EQ(is_cancelled(&request), 1);
  MPI_Barrier(MPI_COMM_WORLD);

  // Only this third message arrives, and once it has, a cancel comes too late.
  message[0] = 42;
  MPI_Start(&request);
  message[0] = 0;
  MPI_Recv(message, size, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK_EQ(message[0], 42);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(is_cancelled(&request), 0);
  MPI_Request_free(&request);
}
