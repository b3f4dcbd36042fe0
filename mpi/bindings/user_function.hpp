// The trampoline of a reduction that the program has defined.
#pragma once

#include "mpi/bindings/trampolines.hpp"
#include "mpi/datatypes/datatype.hpp"

#include <algorithm>
#include <limits>

namespace weft::mpi::bindings {

template <class Length> using ReduceFunction = void(void *, void *, Length *, MPI_Datatype *);

// A function that counts in int gets a longer vector in pieces.
template <class Length> UserFunction user_function(ReduceFunction<Length> *function) {
  return {[](ProgramFunction stored, const void *in, void *inout, Count count, Datatype &type) {
            for (Count done = 0; done < count;) {
              const Count piece = std::min<Count>(count - done, std::numeric_limits<Length>::max());
              const Count offset_bytes = done * type.layout().extent;
              auto length = static_cast<Length>(piece);
              auto *handle = static_cast<MPI_Datatype>(type.handle());
              restored<ReduceFunction<Length>>(stored)(
                  static_cast<char *>(const_cast<void *>(in)) + offset_bytes,
                  static_cast<char *>(inout) + offset_bytes, &length, &handle);
              done += piece;
            }
          },
          erased(function)};
}

} // namespace weft::mpi::bindings
