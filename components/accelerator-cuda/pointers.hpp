// What the driver knows of an address. Asking needs no context, and initialises nothing.
#pragma once

#include "driver.hpp"

#include <cstdint>

namespace weft::cuda {

// The CPU may touch managed memory, but that would move its pages off the device, so it counts too.
bool is_device_memory(const void *address);

struct Allocation {
  ContextHandle context; // Null for memory from cudaMallocAsync or cuMemCreate.
  Device device;
  unsigned long long id;
  DevicePointer base;
  std::size_t size;
  bool can_be_exported;
};

// Throws a Failure if the address is not in a device's memory.
Allocation allocation_at(std::uintptr_t address);

} // namespace weft::cuda
