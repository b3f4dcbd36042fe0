// What a rank does for a collective file call whose arguments are bad.
#pragma once

#include "mpi/error.hpp"
#include "mpi/io/access.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

class Comm;
class File;

// When the bindings refuse a rank's arguments, it still takes part in the collective call through
// these functions, so that the other ranks return. Opening a file or setting a view then fails on
// all. A read or write goes on without this rank's data, in the background unless the call `waits`.
void refuse_open(Comm &comm, const Error &mistake);
void refuse_view(File &file, const Error &mistake);
void join_without_data(File &file, Access access, bool waits);

template <Access access> void refuse_access(File &file, const Error & /*mistake*/) {
  join_without_data(file, access, true);
}
template <Access access> void refuse_start(File &file, const Error & /*mistake*/) {
  join_without_data(file, access, false);
}

// For bindings that check arguments before the call has begun, as Fortran's do with array sections.
// Takes the lock, and calls `refuse` with the exception being handled, if `handle` is a file.
void refuse_current(const void *handle, void (*refuse)(File &, const Error &)) noexcept;

} // namespace weft::mpi
#pragma GCC visibility pop
