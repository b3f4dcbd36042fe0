// A status holds bytes. These turn them into counts of a datatype or of its scalars, and back.
#include "mpi/datatypes/api.hpp"
#include "mpi/point_to_point/status.hpp"

namespace weft::mpi {
namespace {

using Measure = Count (Datatype::*)() const;

// Converts an amount at the start of packed data from bytes to scalars, or back. Returns
// MPI_UNDEFINED if it ends within a scalar.
Count remeasure(const Datatype &outermost, Count amount, Measure from, Measure to) {
  if (amount == 0) return 0;
  if (outermost.size() == 0) return MPI_UNDEFINED;
  Count result = 0;
  for (const Datatype *type = &outermost;;) {
    result += amount / (type->*from)() * (type->*to)();
    amount %= (type->*from)();
    if (amount == 0) return result;
    if (type->members().empty()) return MPI_UNDEFINED;

    // Less than one element is left, so it ends within one of the members.
    const Member *member = type->members().data();
    for (; amount >= member->count * (member->type->*from)(); ++member) {
      amount -= member->count * (member->type->*from)();
      result += member->count * (member->type->*to)();
    }
    type = member->type;
  }
}

} // namespace

Count get_count(const MPI_Status &status, Datatype &type) {
  const Count bytes = status_bytes(status);
  if (type.size() == 0) return bytes == 0 ? 0 : MPI_UNDEFINED;
  return bytes % type.size() == 0 ? bytes / type.size() : MPI_UNDEFINED;
}

Count get_elements(const MPI_Status &status, Datatype &type) {
  return remeasure(type, status_bytes(status), &Datatype::size, &Datatype::scalar_count);
}

void status_set_elements(MPI_Status &status, Datatype &type, Count count) {
  not_negative(count, "count", MPI_ERR_COUNT);
  if (type.size() == 0) return set_status_bytes(status, 0);
  if (count / type.scalar_count() >= INT64_MAX / type.size())
    fail(MPI_ERR_COUNT, "count is {}, which is more bytes than a status can hold", count);
  set_status_bytes(status, remeasure(type, count, &Datatype::scalar_count, &Datatype::size));
}

} // namespace weft::mpi
