// Memory for the bytes that pass between a socket and the program's buffers.
//
// AMD's Zen 3 copies twenty times slower when the destination lies 1 to 31 bytes further into its
// page than the source. Large buffers begin early in theirs, and so do the kernel's, so a shelf
// begins in the middle of one. For the same reason wire::lead keeps a long payload in line.
#pragma once

#include <memory>
#include <new>

namespace weft::btl_tcp {

class Shelf {
public:
  explicit Shelf(std::size_t size)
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
