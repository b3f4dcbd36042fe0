// What both foreign ABIs export beyond the standard ABI's procedures.
#include "mpi/bindings/calls.hpp"
#include "mpi/bindings/foreign/completions.hpp"

#include <weft/base.h>

#include <cstdio>

namespace weft::mpi::abi {
namespace {

// In each foreign ABI, a status has the same layout in C and in both kinds of Fortran.
int copy_status(const char *call, const void *from, void *to) {
  if (unless_ignored(from) == nullptr || unless_ignored(to) == nullptr)
    return outward_code(raise_error(nullptr, MPI_ERR_ARG, call, "a status is null or ignored"));
  std::memmove(to, from, sizeof(Status));
  return MPI_SUCCESS;
}

} // namespace

#define WEFT_STATUS_CONVERSION(procedure)                                                          \
  WEFT_API int P##procedure(const void *from, void *to) {                                          \
    return copy_status(#procedure, from, to);                                                      \
  }                                                                                                \
  WEFT_EXPORT(procedure)
WEFT_STATUS_CONVERSION(MPI_Status_c2f);
WEFT_STATUS_CONVERSION(MPI_Status_f2c);
WEFT_STATUS_CONVERSION(MPI_Status_c2f08);
WEFT_STATUS_CONVERSION(MPI_Status_f082c);
WEFT_STATUS_CONVERSION(MPI_Status_f2f08);
WEFT_STATUS_CONVERSION(MPI_Status_f082f);

// The C++ classes that MPI-3.0 removed live in the headers and libraries of Open MPI and MPICH,
// which need these symbols in order to load. They are called only if a program gives those classes
// a callback.
WEFT_API void ompi_op_set_cxx_callback() {
  std::fputs("weft: MPI's C++ classes cannot take callbacks; use the C procedure\n", stderr);
  calls::Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}
#define WEFT_CXX_HOOK(name) WEFT_API __attribute__((alias("ompi_op_set_cxx_callback"))) void name()
WEFT_CXX_HOOK(ompi_mpi_cxx_op_intercept);
WEFT_CXX_HOOK(MPII_Errhandler_set_cxx);
WEFT_CXX_HOOK(MPII_Keyval_set_proxy);
WEFT_CXX_HOOK(MPII_Op_set_cxx);
WEFT_CXX_HOOK(MPIX_Comm_create_errhandler_x);
WEFT_CXX_HOOK(MPIX_File_create_errhandler_x);
WEFT_CXX_HOOK(MPIX_Op_create_x);
WEFT_CXX_HOOK(MPIX_Win_create_errhandler_x);

// The Fortran library sets the first two when it is loaded. The foreign ABIs have no mpi_f08 here.
#pragma GCC visibility push(default)
extern "C" {
void *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
void *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
}
#pragma GCC visibility pop

} // namespace weft::mpi::abi
