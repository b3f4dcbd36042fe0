// Stages a collective's buffers that are on a device, so that coll components see host memory only.
// Each rank does so by itself, since ranks may differ in their kinds of memory.
#pragma once

#include "mpi/device_memory.hpp"

#include <weft/buffers.hpp>

#include <map>
#include <memory>
#include <span>
#include <vector>

namespace weft::mpi {

// A copy in host memory of some buffers on a device. Buffers that overlap there overlap here in the
// same way, as those of MPI_IN_PLACE must. Only data are copied, and never the gaps between.
class HostMirror {
public:
  // What becomes of a buffer with gaps. Packed, it takes no memory for them.
  enum class Form { same_layout, packed };

  // Buffers in the host's memory are ignored.
  HostMirror(std::span<const Buffer> inputs, std::span<const Buffer> outputs, Form form);

  // The counterpart of one of those buffers, or of a part of one that begins where `anchor` does.
  Buffer mirrored(const Buffer &buffer, const Buffer &anchor) const;
  Buffer mirrored(const Buffer &buffer) const { return mirrored(buffer, buffer); }

  void fetch_inputs();
  void store_outputs() const;
  // Throws an Error if a copy of those two has failed.
  void raise_failure(Object *on) const;

private:
  struct Area {
    device::Span span;
    std::unique_ptr<std::byte[]> memory;
    std::int64_t distance; // From the device's addresses to the host's.
  };

  struct Packed {
    Buffer original;
    std::unique_ptr<std::byte[]> memory;
  };

  bool is_to_be_packed(const Buffer &buffer) const;
  std::vector<Buffer> those_on_device(std::span<const Buffer> buffers) const;
  std::byte *packed_place_of(const Buffer &buffer) const;
  void make_areas();

  Form form_;
  std::vector<Buffer> inputs_, outputs_;
  DeviceFailures failures_;
  std::multimap<const void *, Packed> packed_; // By the original's base.
  std::vector<Area> areas_;                    // In the order of their spans, which do not overlap.
};

} // namespace weft::mpi
