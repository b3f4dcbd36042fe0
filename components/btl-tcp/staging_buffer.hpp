// Memory for the bytes that pass between a socket and the program's buffers.
//
// AMD's Zen 3 copies twenty times slower when the destination lies 1 to 31 bytes further into its
// page than the source. The program's large buffers begin early in their pages, and so do the
// kernel's, so a staging buffer begins in the middle of a page. For the same reason, filler frames
// align a long payload.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <new>

namespace weft::btl_tcp {

class StagingBuffer {
public:
  explicit StagingBuffer(std::size_t size)
      : pages_(static_cast<std::byte *>(operator new(skipped_bytes + size, page))) {}

  std::byte *at(std::size_t offset) const { return pages_.get() + skipped_bytes + offset; }

  // Gives the pages that lie wholly between two offsets back to the kernel.
  void release(std::size_t from, std::size_t to) const {
    constexpr auto page_bytes = static_cast<std::size_t>(page);
    const std::size_t first = (skipped_bytes + from + page_bytes - 1) & -page_bytes;
    const std::size_t end = (skipped_bytes + to) & -page_bytes;
    if (first < end && getpagesize() == page_bytes)
      madvise(pages_.get() + first, end - first, MADV_DONTNEED);
  }

private:
  static constexpr std::align_val_t page{4096};
  static constexpr std::size_t skipped_bytes = 2048;
  struct Free {
    void operator()(std::byte *pages) const { operator delete(pages, page); }
  };

  std::unique_ptr<std::byte, Free> pages_;
};

} // namespace weft::btl_tcp
