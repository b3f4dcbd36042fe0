// A collective works on copies of sections, since no one datatype describes its buffers.
#pragma once

#include "mpi/bindings/fortran/array.hpp"

namespace weft::mpi::fortran {

// The copies of one call. The destructor writes what the call has changed back to the sections.
class Copies {
public:
  class Copy;

  Copies();
  ~Copies();
  Copies(const Copies &) = delete;
  Copies &operator=(const Copies &) = delete;

  // Each returns the address of a copy, or of the array itself if that is contiguous.
  void *to_read(const Array *array) { return contiguous(*array, false); }
  void *to_change(const Array *array) { return contiguous(*array, true); }

  // Passes the copies to the request that the call has made, if any, and replaces its handle. They
  // are then refreshed whenever the request starts, and written back whenever it is found complete.
  void keep_with(int *request);

private:
  void *contiguous(const Array &array, bool changes);
  void forget_bounds();

  std::vector<Copy> copies_;
};

} // namespace weft::mpi::fortran
