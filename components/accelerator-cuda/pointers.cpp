#include "pointers.hpp"

#include <fmt/core.h>

#include <array>

namespace weft::cuda {

// From driver 580 on, the call for a single attribute is the slow one. Any error here means that
// the program has not initialised CUDA, or has ended it.
bool is_device_memory(const void *address) {
  unsigned type = 0, is_managed = 0;
  constexpr std::array wanted{Attribute::memory_type, Attribute::is_managed};
  std::array<void *, wanted.size()> values{&type, &is_managed};
  return driver().pointer_attributes.attempt(wanted.size(), wanted.data(), values.data(),
                                             reinterpret_cast<DevicePointer>(address)) == success &&
         (type == memory_type_device || is_managed != 0);
}

Allocation allocation_at(std::uintptr_t address) {
  Allocation found{};
  unsigned type = 0, is_managed = 0, can_be_exported = 0;
  constexpr std::array wanted{Attribute::memory_type,     Attribute::is_managed,
                              Attribute::can_be_exported, Attribute::context,
                              Attribute::device,          Attribute::buffer_id,
                              Attribute::range_start,     Attribute::range_size};
  std::array<void *, wanted.size()> values{&type,          &is_managed,   &can_be_exported,
                                           &found.context, &found.device, &found.id,
                                           &found.base,    &found.size};
  driver().pointer_attributes(wanted.size(), wanted.data(), values.data(), address);
  if (type != memory_type_device && is_managed == 0)
    throw Failure(fmt::format("cuPointerGetAttributes no longer knows the address {:#x}; was it "
                              "freed before its operation had completed?",
                              address));
  found.can_be_exported = can_be_exported != 0 && is_managed == 0;
  return found;
}

} // namespace weft::cuda
