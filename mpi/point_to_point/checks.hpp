// The checks of a message's envelope, which the bindings make.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/communicators/comm.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

[[noreturn, gnu::cold]] void fail_rank(int rank, const Comm &comm, const char *name);

inline int checked_dest(int rank, const Comm &comm, const char *name) {
  if ((rank < 0 || rank >= comm.context()->size) && rank != MPI_PROC_NULL)
    fail_rank(rank, comm, name);
  return rank;
}

inline int checked_source(int rank, const Comm &comm, const char *name) {
  return rank == MPI_ANY_SOURCE ? rank : checked_dest(rank, comm, name);
}

inline int checked_any_tag(int tag, const char *name) {
  return tag == MPI_ANY_TAG ? tag : not_negative(tag, name, MPI_ERR_TAG);
}

} // namespace weft::mpi
#pragma GCC visibility pop
