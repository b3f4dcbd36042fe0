#pragma once

#include "mpi/datatypes/datatype.hpp"

#include <weft/io.h>

#pragma GCC visibility push(default)
namespace weft::mpi {

class Representation;

// What one process sees of a file. It never changes, and its runs begin in ascending order.
class View {
public:
  // The view of a file that has just been opened: all its bytes.
  View();
  View(Count displacement, Datatype &etype, Datatype &filetype, Representation &representation);

  // The arguments of MPI_File_set_view, as the program gave them.
  Count displacement() const { return displacement_; }
  Datatype &etype() const { return *etype_; }
  Datatype &filetype() const { return *filetype_; }
  Representation &representation() const { return representation_; }

  // Fails if the view shows a byte twice, which only a read-only file allows.
  void require_no_overlap() const;

  // `size` is in bytes of the file. Fails unless they are whole etypes.
  Count etypes_in(Count size) const;
  // Converts an offset in etypes to a position in the view's bytes. Fails unless the `size` bytes
  // from there all lie within the largest possible file.
  Count position_of(Count offset, Count size) const;
  // The view as the component gets it, for a transfer that ends at this position.
  weft_view reaching(Count end) const;

  bool empty() const { return tile_->size() == 0; }
  Count displacement_of(Count offset) const;
  // The first offset that lies at or past a displacement.
  Count offset_past(Count displacement) const;

private:
  Count displacement_;
  Ref<Datatype> etype_, filetype_;
  Representation &representation_;
  Ref<Datatype> tile_; // The filetype, as it lies in the file.
  Count etype_size_;   // In the file; 1 for an empty one.
  Count tile_runs_ = 0;
  bool tile_overlaps_ = false;
};

} // namespace weft::mpi
#pragma GCC visibility pop
