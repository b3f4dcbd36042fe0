// A temporary buffer for a layout whose data lie far apart, as a static and a local variable do.
#pragma once

#include <weft/buffers.hpp>

#include <vector>

namespace weft::mpi {

// Maps only the pages that hold data, all at one distance from those of a real buffer. The
// addresses between them, which may be most of the address space, stay free for other uses.
class ShadowBuffer : public Buffer {
public:
  // Throws std::runtime_error if no distance leads to free addresses.
  explicit ShadowBuffer(const Buffer &real);
  ~ShadowBuffer() { unmap(); }
  ShadowBuffer(const ShadowBuffer &) = delete;
  ShadowBuffer &operator=(const ShadowBuffer &) = delete;

  struct Range {
    std::uintptr_t start, end;
  };

private:
  bool map(const std::vector<Range> &ranges, std::int64_t distance);
  void unmap();

  std::vector<Range> mapped_;
};

} // namespace weft::mpi
