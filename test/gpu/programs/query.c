// Asks as a prebuilt program of any library does, before MPI_Init, and then passes host memory.
#include <mpi.h>

#include <dlfcn.h>
#include <stdio.h>

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

int main(int argc, char **argv) {
  int supported = -1, sum = 1;
#ifdef MPICH
  if (argc > 1) MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported);
#else
  if (argc > 1) supported = MPIX_Query_cuda_support();
#endif
  MPI_Init(&argc, &argv);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("supported %d, loaded %d\n", supported,
         dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != NULL);
  MPI_Finalize();
}
