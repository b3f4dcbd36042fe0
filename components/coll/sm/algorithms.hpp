#pragma once

#include "team_buffers.hpp"

namespace weft::sm {

using Algorithm = Task (*)(TeamBuffers &buffers, Call &call);

inline bool has_root(const Call &call) {
  return call.kind == WEFT_COLL_BCAST || call.kind == WEFT_COLL_REDUCE ||
         call.kind == WEFT_COLL_GATHER || call.kind == WEFT_COLL_SCATTER;
}

// Null if messages serve the call better. The choice rests only on what all ranks know.
Algorithm choose_algorithm(const Call &call);

const char *name_of(Algorithm algorithm);

// The size of the ring that the algorithms count on.
std::size_t ring_bytes();

} // namespace weft::sm
