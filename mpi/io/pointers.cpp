// The pointers that move within a file's view.
#include "mpi/io/api.hpp"

#include <bit>

namespace weft::mpi {
namespace {

int checked_whence(int whence) {
  if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END)
    fail(MPI_ERR_ARG, "whence is {}, which is no MPI_SEEK_ constant", whence);
  return whence;
}

Count sought(File &file, Count current, Count offset, int whence) {
  file.require_random_access();
  Count origin = checked_whence(whence) == MPI_SEEK_CUR ? current : 0;
  if (whence == MPI_SEEK_END) origin = file.view->offset_past(file_get_size(file));
  Count target = 0;
  if (__builtin_add_overflow(origin, offset, &target) || target < 0)
    fail(MPI_ERR_ARG, "offset is {}, which leads from {} to outside the view", offset, origin);
  return target;
}

} // namespace

void file_seek(File &file, Count offset, int whence) {
  file.pointer = sought(file, file.pointer, offset, whence);
}

Count file_get_position(File &file) {
  file.require_random_access();
  return file.pointer;
}

Count file_get_byte_offset(File &file, Count offset) { return file.view->displacement_of(offset); }

// The agreement also waits until every rank has finished with the pointer.
void file_seek_shared(File &file, Count offset, int whence) {
  file.agree_on("offset or whence", [&] {
    file.require_random_access();
    const auto mixed = std::rotl(static_cast<std::uint64_t>(offset), 16) ^ checked_whence(whence);
    return static_cast<Count>(mixed);
  });
  file.set_shared_pointer(
      [&] { return sought(file, file.advance_shared_pointer(0), offset, whence); });
}

Count file_get_position_shared(File &file) {
  file.make_progress_now_and_then();
  return file.advance_shared_pointer(0);
}

} // namespace weft::mpi
