// Two ranks that talk until something is done to them. Each scene starts by making "talking".
#include "../mpi/harness.h"

#include <fcntl.h>

static void talk(void) {
  int word = 0;
  MPI_Sendrecv_replace(&word, 1, MPI_INT, 1 - world_rank, 0, 1 - world_rank, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
}

TEST(talk_until_told_to_stop, .ranks = "2") {
  talk();
  signal_event("talking");
  for (int stop = 0; !stop; usleep(10000)) {
    talk();
    stop = event_happened("stop");
    MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
}

// To the fabric this is rank 1's death, but no launcher is there to report it first.
TEST(vanish_from_the_fabric, .ranks = "2") {
  talk();
  talk();
  if (world_rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int fd = 3; fd < 256; ++fd) {
    char path[64], target[64] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "rdma_cm"))
      dup2(open("/dev/null", O_RDONLY), fd);
  }
  pause();
}
