// The queries for GPUs of mpi-ext.h, under the names that MPICH gives them in Fortran.
#include "mpi/bindings/fortran/symbols.hpp"

extern "C" {

int MPIX_Query_cuda_support();
int MPIX_Query_hip_support();
int MPIX_Query_ze_support();
int MPIX_GPU_query_support(int kind, int *is_supported);

// MPICH's are subroutines that give the answer in their only argument.
#define WEFT_QUERY(vendor)                                                                         \
  WEFT_BODY void query_##vendor(int *answer) {                                                     \
    if (answer != nullptr) *answer = MPIX_Query_##vendor##_support();                              \
  }                                                                                                \
  WEFT_PROFILED(mpix_query_##vendor##_support_, query_##vendor)                                    \
  WEFT_EXPORTED(mpix_query_##vendor##_support_f08_, query_##vendor)
WEFT_QUERY(cuda)
WEFT_QUERY(hip)
WEFT_QUERY(ze)

WEFT_BODY void query_gpu(const int *kind, int *is_supported, int *error) {
  const int result = MPIX_GPU_query_support(*kind, is_supported);
  if (error != nullptr) *error = result;
}
WEFT_PROFILED(mpix_gpu_query_support_, query_gpu)
WEFT_EXPORTED(mpix_gpu_query_support_f08_, query_gpu)
}
