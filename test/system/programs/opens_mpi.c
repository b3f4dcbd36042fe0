/* Opens the MPI library that the argument names, and starts and ends MPI through it. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv) {
  void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_GLOBAL);
  int (*init)(int *, char ***), (*finalize)(void);
  *(void **)&init = dlsym(library, "MPI_Init");
  *(void **)&finalize = dlsym(library, "MPI_Finalize");
  return init(NULL, NULL) || finalize();
}
