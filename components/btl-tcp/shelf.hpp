// Memory for the bytes that pass between a socket and the program's buffers.
//
// AMD's Zen 3 copies twenty times slower when the destination lies 1 to 31 bytes further into its
// page than the source. Large buffers begin early in theirs, and so do the kernel's, so a shelf
// begins in the middle of one. For the same reason wire::lead keeps a long payload in line.
#pragma once

#include <cstdint>
#include <memory>

namespace weft::btl_tcp {

class Shelf {
public:
  explicit Shelf(std::size_t size = 0)
      : memory_(size != 0 ? std::make_unique_for_overwrite<std::byte[]>(size + page) : nullptr),
        first_(size != 0 ? &memory_[(page / 2 - std::uintptr_t(memory_.get())) % page] : nullptr) {}

  std::byte *at(std::size_t offset) const { return first_ + offset; }

private:
  static constexpr std::size_t page = 4096;

  std::unique_ptr<std::byte[]> memory_;
  std::byte *first_;
};

} // namespace weft::btl_tcp
