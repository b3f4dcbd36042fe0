#include "mpi/device_memory.hpp"

#include "mpi/error.hpp"

namespace weft::mpi {
namespace {

void throw_if_any(const std::optional<std::string> &cause, Object *on) {
  if (cause) throw Error(MPI_ERR_OTHER, "a buffer on a device cannot be copied: " + *cause, on);
}

} // namespace

const weft_layout *detail::layout_at(const void *base, Count count, const Datatype &type) {
  if (count == 0 || type.size() == 0 || device::accelerators_in_use().empty())
    return &type.layout();
  const weft_buffer buffer = type.buffer(base, count);
  return weft_is_on_device(weft_buffer_run(&buffer)) ? &type.device_layout() : &type.layout();
}

weft_buffer located_bytes(const void *base, Count size) {
  return located(base, size, *find<Datatype>(MPI_BYTE));
}

void DeviceFailures::raise_in(device::Span span, Object *on) const {
  throw_if_any(device::failure_in(span, since_), on);
}

void DeviceFailures::raise_in(const weft_buffer &buffer, Object *on) const {
  throw_if_any(device::failure_in(buffer, since_), on);
}

} // namespace weft::mpi
