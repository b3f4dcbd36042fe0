// Reductions whose data lie far apart, such as those on MPI_BOTTOM. Algorithms lay out their
// temporaries like the program's buffer, which would take all the memory between its addresses.
#pragma once

#include <weft/coll.hpp>

namespace weft::mpi {

// Whether a temporary for this reduction would be large, and mostly gaps.
bool is_sparse(const Call &call);

// Starts the reduction on packed copies of its buffers. Messages carry the same bytes either way,
// so each rank decides for itself.
weft_result start_packed(Call &call);

} // namespace weft::mpi
