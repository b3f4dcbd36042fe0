// The buffers of mpi_f08, which may be any section of an array.
#pragma once

#include "mpi/object.hpp"

#include <span>
#include <vector>

namespace weft::mpi::fortran {

// gfortran's descriptor of an assumed-rank argument.
struct Array {
  struct Dimension {
    std::ptrdiff_t stride, lower, upper;
  };

  char *base;
  std::ptrdiff_t offset;
  std::size_t element_bytes;
  int version;
  unsigned char rank, type;
  short attribute;
  std::ptrdiff_t stride_unit_bytes;
  Dimension dimensions[15]; // Only `rank` of them exist.

  // An array that is not allocated counts as contiguous, since its dimensions are undefined.
  bool is_contiguous() const { return rank == 0 || base == nullptr || !has_gaps(); }

private:
  bool has_gaps() const;
};

// A section of an array. Its elements lie in runs of memory of equal length. A position counts
// bytes as if those runs were packed together.
class Section {
public:
  struct Loop {
    Count count, stride_bytes;
  };

  explicit Section(const Array &array);

  char *base() const { return base_; }
  Count size_bytes() const { return size_bytes_; }
  Count run_bytes() const { return run_bytes_; }
  // How the runs repeat, innermost first.
  std::span<const Loop> loops() const { return loops_; }

  // The distance from `base` to the byte at this position.
  Count displacement(Count position) const;

  // Calls visit(address, position) for each run, in order.
  template <class Visit> void for_each_run(Visit visit) const {
    const Loop inner = loops_.front();
    for (Count position = 0; position < size_bytes_;) {
      char *run = base_ + displacement(position);
      for (Count left = inner.count; left > 0; --left) {
        visit(run, position);
        run += inner.stride_bytes;
        position += run_bytes_;
      }
    }
  }

private:
  char *base_;
  Count run_bytes_;
  Count size_bytes_;
  std::vector<Loop> loops_;
};

// Returns the array's address, for memory that MPI keeps using in place. Throws if it has gaps.
void *contiguous(const Array *array, const char *name);

} // namespace weft::mpi::fortran
