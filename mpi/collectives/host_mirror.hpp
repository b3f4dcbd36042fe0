// Stages a collective's buffers that are on a device, so that coll components see host memory only.
// Each rank does so by itself, since ranks may differ in their kinds of memory.
#pragma once

#include "mpi/device_memory.hpp"

#include <weft/buffers.hpp>

#include <memory>
#include <span>
#include <vector>

namespace weft::mpi {

// Host memory that is laid out as some of a device's is. Buffers that overlap there overlap here in
// the same way, as those of MPI_IN_PLACE must. Only data are copied, and never the gaps between.
class HostMirror {
public:
  // Both ignore buffers in the host's memory.
  HostMirror(std::span<const Buffer> inputs, std::span<const Buffer> outputs);

  // The counterpart of one of those buffers, or of a part of one that begins where `anchor` does.
  Buffer mirrored(const Buffer &buffer, const Buffer &anchor) const;
  Buffer mirrored(const Buffer &buffer) const { return mirrored(buffer, buffer); }

  void fetch_inputs() const;
  void store_outputs() const;
  // Throws an Error if a copy of those two has failed.
  void raise_failure(Object *on) const;

private:
  struct Area {
    device::Span span;
    std::unique_ptr<std::byte[]> memory;
    std::int64_t distance; // From the device's addresses to the host's.
  };

  std::vector<Buffer> inputs_, outputs_;
  std::vector<Area> areas_; // In the order of their spans, which do not overlap.
};

} // namespace weft::mpi
