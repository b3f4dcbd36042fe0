// usage: scarcity descriptors|memory RANK. That rank uses up all of the resource, and only then
// does rank 0 send its first messages to rank 1.
#include "gate.h"

#include <mpi.h>

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static void use_up_descriptors(void) {
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
  while (dup(STDERR_FILENO) >= 0) continue;
}

static void *hoard;

// The stack grows first, since that takes address space too.
static void use_up_memory(void) {
  volatile char stack[1 << 20];
  for (size_t at = 0; at < sizeof stack; at += 4096) stack[at] = 0;
  setrlimit(RLIMIT_AS, &(struct rlimit){1, 1});
  for (size_t size = 4096; size >= sizeof hoard; size -= sizeof hoard)
    for (void **block = NULL; (block = malloc(size)) != NULL; hoard = block) *block = hoard;
}

int main(int argc, char **argv) {
  static char bytes[1024];
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == strtol(argv[2], NULL, 10)) {
    if (strcmp(argv[1], "descriptors") == 0) use_up_descriptors();
    if (strcmp(argv[1], "memory") == 0) use_up_memory();
    symlink(".", "go"); // It takes no descriptor.
  }
  compute_until_go();
  if (rank == 0) MPI_Ssend(bytes, sizeof bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(bytes, sizeof bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
