#include "pointers.hpp"

#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace weft::cuda {

namespace {

bool cpu_can_read(const void *address) {
  char byte = 0;
  const iovec to{&byte, 1}, from{const_cast<void *>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

} // namespace

// Uses the call for several attributes, since from driver 580 on that for one is slower.
bool is_device_memory(const void *address) {
  unsigned type = 0, is_managed = 0;
  constexpr std::array wanted{Attribute::memory_type, Attribute::is_managed};
  std::array<void *, wanted.size()> values{&type, &is_managed};
  const Result result = driver().pointer_attributes.attempt(
      wanted.size(), wanted.data(), values.data(), reinterpret_cast<DevicePointer>(address));
  if (result == success) return type == memory_type_device || is_managed != 0;
  // The driver cannot tell. Host buffers must go on working, and a device's must not be
  // dereferenced, so this tries whether the CPU can read the address.
  return result != not_initialised && result != deinitialised && !cpu_can_read(address);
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
