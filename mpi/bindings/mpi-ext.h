/* Weft's extensions to MPI, under the names that Open MPI and MPICH use. */
#ifndef WEFT_MPI_EXT_H
#define WEFT_MPI_EXT_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every build of Weft takes buffers in the memory of NVIDIA's GPUs, wherever there is a driver. */
#define MPIX_CUDA_AWARE_SUPPORT 1
#define OMPI_HAVE_MPI_EXT_CUDA 1

/* Whether this host has that driver, and a device: 1 or 0. It may be called at any time, and does
 * not initialise CUDA. */
int MPIX_Query_cuda_support(void);

/* The same answer, for one of these kinds of GPU. */
#define MPIX_GPU_SUPPORT_CUDA 0
#define MPIX_GPU_SUPPORT_ZE 1
#define MPIX_GPU_SUPPORT_HIP 2
int MPIX_GPU_query_support(int kind, int *is_supported);

#ifdef __cplusplus
}
#endif

#endif
