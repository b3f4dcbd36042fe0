// Buffers in a device's memory, as MPI's procedures see them; <weft/accelerator.h> has the idea.
#pragma once

#include "framework/memory/device/accelerators.hpp"
#include "framework/memory/device/failures.hpp"
#include "mpi/datatypes/datatype.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

namespace detail {
[[gnu::cold]] const weft_layout *layout_at(const void *base, Count count, const Datatype &type);
} // namespace detail

// A buffer of the program, with the layout that says which kind of memory it is in. Its first byte
// decides that.
[[gnu::always_inline]] inline weft_buffer located(const void *base, Count count,
                                                  const Datatype &type) {
  return {const_cast<void *>(base), count,
          device::may_be_in_use() ? detail::layout_at(base, count, type) : &type.layout()};
}

weft_buffer located_bytes(const void *base, Count size);

// Finds the copies to and from devices that have failed since this object was made, which an
// operation does as it begins.
class DeviceFailures {
public:
  // Both throw an Error, for the handler of `on` unless that is null, if one has failed there.
  void raise(const weft_buffer &buffer, Object *on = nullptr) const {
    if (buffer.layout->on_device) [[unlikely]]
      raise_in(buffer, on);
  }
  [[gnu::cold]] void raise_in(device::Span span, Object *on) const;

private:
  [[gnu::cold]] void raise_in(const weft_buffer &buffer, Object *on) const;

  std::uint64_t since_ = device::failure_count;
};

} // namespace weft::mpi
#pragma GCC visibility pop
