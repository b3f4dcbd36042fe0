// Copies from the device memory of another process on this host, which this one maps.
//
// A mapping takes far longer to make than a copy does, so the latest ones are kept. They are known
// by the allocation's id and not by its address, which the owner may free and get again.
#pragma once

#include "framework/memory/device/accelerators.hpp"

#include <cstdint>
#include <optional>

#pragma GCC visibility push(default)
namespace weft::device {

// What the owner of some consecutive bytes tells the process that is to copy them.
struct Export {
  std::uint64_t accelerator; // A hash of its name.
  std::uintptr_t address;
  weft_device_allocation allocation;
  weft_device_handle handle;
};

// Nothing if the bytes cannot be mapped by `reader`.
std::optional<Export> export_run(const void *address, std::size_t size, weft_peer reader);

// Returns false, having done nothing, if they cannot be mapped here after all.
bool copy_export(void *to, const Export &from, std::size_t size, weft_peer owner);

void unmap_all();

} // namespace weft::device
#pragma GCC visibility pop
