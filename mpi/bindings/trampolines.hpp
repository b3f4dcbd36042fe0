// How a trampoline keeps and calls the program's function, whatever its type in that ABI or
// language.
#pragma once

#include "mpi/callbacks.hpp"

#include <weft/buffers.hpp>

#include <algorithm>
#include <limits>

namespace weft::mpi::bindings {

template <class Function> ProgramFunction erased(Function *function) {
  return reinterpret_cast<ProgramFunction>(function);
}

template <class Function> Function *restored(ProgramFunction function) {
  return reinterpret_cast<Function *>(function);
}

// Calls `reduce(in, inout, &length)` on the vector, in pieces if `count` does not fit in a
// `Length`.
template <class Length, class Reduce>
void in_pieces(const void *in, void *inout, Count count, Count extent, Reduce reduce) {
  for (Count done = 0; done < count;) {
    const Count piece = std::min<Count>(count - done, std::numeric_limits<Length>::max());
    auto length = static_cast<Length>(piece);
    reduce(displaced(in, done * extent), displaced(inout, done * extent), &length);
    done += piece;
  }
}

} // namespace weft::mpi::bindings
