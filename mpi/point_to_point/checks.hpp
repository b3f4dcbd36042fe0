// The checks of a message's envelope, which the bindings make.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/communicators/comm.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

[[noreturn, gnu::cold]] void fail_rank(int rank, const Comm &comm, const char *name);

inline bool is_addressed(int rank, const Comm &comm) {
  return __builtin_expect(rank >= 0 && rank < comm.context()->size, true);
}

inline int checked_dest(int rank, const Comm &comm, const char *name) {
  if (!is_addressed(rank, comm) && rank != MPI_PROC_NULL) fail_rank(rank, comm, name);
  return rank;
}

inline int checked_source(int rank, const Comm &comm, const char *name) {
  if (!is_addressed(rank, comm) && rank != MPI_ANY_SOURCE && rank != MPI_PROC_NULL)
    fail_rank(rank, comm, name);
  return rank;
}

inline int checked_any_tag(int tag, const char *name) {
  if (tag < 0 && tag != MPI_ANY_TAG) fail_negative(MPI_ERR_TAG, tag, name);
  return tag;
}

} // namespace weft::mpi
#pragma GCC visibility pop
