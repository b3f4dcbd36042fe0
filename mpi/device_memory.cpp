#include "mpi/device_memory.hpp"

#include "mpi/error.hpp"

namespace weft::mpi {

const weft_layout *detail::layout_at(const void *base, Count count, const Datatype &type) {
  if (count == 0 || type.size() == 0 || device::accelerators_in_use().empty())
    return &type.layout();
  const weft_buffer buffer = type.buffer(base, count);
  return weft_is_on_device(weft_buffer_run(&buffer)) ? &type.device_layout() : &type.layout();
}

weft_buffer located_bytes(const void *base, Count size) {
  return located(base, size, *find<Datatype>(MPI_BYTE));
}

void raise_device_failure(device::Span span, Object *on) {
  if (const std::optional<std::string> cause = device::take_failure(span))
    throw Error(MPI_ERR_OTHER, "a buffer on a device cannot be copied: " + *cause, on);
}

} // namespace weft::mpi
