// The procedures of mpi-ext.h, and the other queries for GPUs that Open MPI and MPICH export. They
// are the same under every ABI.
#include "mpi/environment/memory_kinds.hpp"

#include <weft/base.h>

#include <array>

using weft::mpi::has_accelerator;

WEFT_API int MPIX_Query_cuda_support() { return has_accelerator("cuda") ? 1 : 0; }
WEFT_API int MPIX_Query_hip_support() { return has_accelerator("rocm") ? 1 : 0; }
WEFT_API int MPIX_Query_rocm_support() { return MPIX_Query_hip_support(); }
WEFT_API int MPIX_Query_ze_support() { return has_accelerator("level_zero") ? 1 : 0; }

WEFT_API int MPIX_GPU_query_support(int kind, int *is_supported) {
  constexpr std::array queries{MPIX_Query_cuda_support, MPIX_Query_ze_support,
                               MPIX_Query_hip_support};
  *is_supported = kind >= 0 && kind < std::ssize(queries) ? queries[kind]() : 0;
  return 0;
}
