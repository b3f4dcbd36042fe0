#include "mpi/data.hpp"

namespace weft::mpi {

void check_odd_base(const void *base, Count count, const Datatype &type, const char *name) {
  if (count == 0 || type.layout().size == 0) return;
  if (base == MPI_IN_PLACE) fail(MPI_ERR_BUFFER, "{} cannot be MPI_IN_PLACE here", name);
  // A type that is meant for MPI_BOTTOM has addresses for displacements.
  if (type.layout().true_lower == 0) fail_null(MPI_ERR_BUFFER, name);
}

Datatype &type_for_no_data(const void *handle, Count count, const char *name) {
  if (handle != MPI_DATATYPE_NULL || count != 0) fail_handle(Kind::datatype, handle, name);
  return *find<Datatype>(MPI_BYTE);
}

void fail_too_long(const char *name, Count count, Count element_bytes) {
  fail(MPI_ERR_COUNT,
       "{} is {}, but the size of so many elements of {} bytes does not fit in 64 bits", name,
       count, element_bytes);
}

void fail_uncommitted(const char *name) {
  fail(MPI_ERR_TYPE, "{} is not committed: call MPI_Type_commit first", name);
}

} // namespace weft::mpi
