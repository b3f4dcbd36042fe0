// Prints the size of the universe and what an error does. With an argument, it hangs instead.
#include <mpi.h>

#include <stdio.h>

__attribute__((noinline)) static void wait_in_vain(void) {
  MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  puts("received");
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (argc > 1) wait_in_vain();
  int *universe = NULL;
  int found = 0;
  MPI_Errhandler handler;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &found);
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  printf("%d %s\n", found ? *universe : -1, handler == MPI_ERRORS_RETURN ? "returns" : "ends");
  MPI_Finalize();
  return 0;
}
