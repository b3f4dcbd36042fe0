#include "framework/memory/device/copies.hpp"
#include "framework/memory/strided_copy.hpp"
#include "framework/memory/walk.hpp"

#include <array>

namespace weft::layout {
namespace {

struct Packer {
  void run(const char *address, size_t size) {
    copy_run(packed, address, size);
    packed += size;
  }
  void runs(const char *address, size_t size, ptrdiff_t stride, size_t count) {
    gather(packed, address, size, stride, count);
    packed += size * count;
  }
  char *packed;
};

struct Unpacker {
  void run(char *address, size_t size) {
    copy_run(address, packed, size);
    packed += size;
  }
  void runs(char *address, size_t size, ptrdiff_t stride, size_t count) {
    scatter(packed, address, size, stride, count);
    packed += size * count;
  }
  const char *packed;
};

struct Lister {
  void run(const char *address, size_t size) const { runs(address, size, 0, 1); }
  void runs(const char *address, size_t size, ptrdiff_t stride, size_t count) const {
    visit(context, reinterpret_cast<uintptr_t>(address), size, stride, count);
  }
  weft_run_visitor visit;
  void *context;
};

// Small enough to stay in the first-level cache between packing and unpacking.
constexpr size_t staging_bytes = 8192;

} // namespace
} // namespace weft::layout

using namespace weft::layout;

void weft_pack(const weft_buffer *from, size_t offset, void *to, size_t size) {
  if (from->layout->on_device) return weft::device::pack(*from, offset, to, size);
  walk(*from, offset, size, Packer{static_cast<char *>(to)});
}

void weft_unpack(const weft_buffer *to, size_t offset, const void *from, size_t size) {
  if (to->layout->on_device) return weft::device::unpack(*to, offset, from, size);
  walk(*to, offset, size, Unpacker{static_cast<const char *>(from)});
}

void weft_visit_runs(const weft_buffer *buffer, size_t offset, size_t size, weft_run_visitor visit,
                     void *context) {
  walk(*buffer, offset, size, Lister{visit, context});
}

void weft_buffer_copy(const weft_buffer *to, const weft_buffer *from) {
  const size_t size = std::min(weft_buffer_size(to), weft_buffer_size(from));
  if (size == 0 || (to->base == from->base && to->layout == from->layout)) return;
  if (to->layout->on_device || from->layout->on_device) {
    weft::device::copy(*to, *from, size);
  } else if (to->layout->dense && from->layout->dense) {
    weft_memmove(weft_buffer_run(to), weft_buffer_run(from), size);
  } else if (to->layout->dense) {
    weft_pack(from, 0, weft_buffer_run(to), size);
  } else if (from->layout->dense) {
    weft_unpack(to, 0, weft_buffer_run(from), size);
  } else {
    alignas(64) std::array<char, staging_bytes> staging;
    for (size_t done = 0; done < size; done += staging.size()) {
      const size_t chunk = std::min(staging.size(), size - done);
      weft_pack(from, done, staging.data(), chunk);
      weft_unpack(to, done, staging.data(), chunk);
    }
  }
}
