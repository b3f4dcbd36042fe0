// Rank 0 stays in MPI_Init, and has yet to publish the job's secret, until the file "go" exists.
#include "gate.h"

#include <mpi.h>
#include <weft/boot.h>

#include <sys/random.h>
#include <sys/syscall.h>

// Takes the place of the C library's, from which rank 0 draws the secret.
ssize_t getrandom(void *buffer, size_t length, unsigned flags) {
  if (length == WEFT_SEED_SIZE) compute_until_go();
  return syscall(SYS_getrandom, buffer, length, flags);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
