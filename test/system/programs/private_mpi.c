/* private_mpi LIBRARY: uses MPI as an interpreter would, through dlopen(RTLD_LOCAL) alone. */
#include <mpi.h>

#include <dlfcn.h>
#include <stdio.h>

#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

int main(int argc, char **argv) {
  if (dlsym(RTLD_DEFAULT, "weft_self") != NULL) return 2;
  void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) return fprintf(stderr, "%s\n", dlerror()), 1;

  int one = 1, sum = 0;
  CALL(MPI_Init)(&argc, &argv);
  CALL(MPI_Allreduce)(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CALL(MPI_Finalize)();
  printf("%d\n", sum);
  return dlclose(library);
}
