// Memory for the bytes that pass between a socket and the program's buffers.
//
// AMD's Zen 3 copies twenty times slower when the destination lies 1 to 31 bytes further into its
// page than the source. The program's large buffers begin early in their pages, and so do the
// kernel's, so a staging buffer begins in the middle of a page. For the same reason, filler frames
// align a long payload.
#pragma once

#include <memory>
#include <new>

namespace weft::btl_tcp {

class StagingBuffer {
public:
  explicit StagingBuffer(std::size_t size)
      : pages_(static_cast<std::byte *>(operator new(skipped_bytes + size, page))) {}

  std::byte *at(std::size_t offset) const { return pages_.get() + skipped_bytes + offset; }

private:
  static constexpr std::align_val_t page{4096};
  static constexpr std::size_t skipped_bytes = 2048;
  struct Free {
    void operator()(std::byte *pages) const { operator delete(pages, page); }
  };

  std::unique_ptr<std::byte, Free> pages_;
};

} // namespace weft::btl_tcp
