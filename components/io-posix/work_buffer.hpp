#pragma once

#include <weft/base.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace weft::posix {

// Working memory that later calls use again, since faulting it in costs more than filling it.
// Making and destroying one needs the lock; `reserve` does not.
class WorkBuffer {
public:
  WorkBuffer() {
    if (spares().empty()) return;
    block_ = std::move(spares().back());
    spares().pop_back();
  }
  ~WorkBuffer() {
    if (block_.size > 0 && spares().size() != most_spares) spares().push_back(std::move(block_));
  }
  WorkBuffer(const WorkBuffer &) = delete;
  WorkBuffer &operator=(const WorkBuffer &) = delete;

  // Returns at least `size` bytes. The earlier contents may be lost.
  char *reserve(std::int64_t size) {
    if (size > block_.size) {
      block_ = {};
      block_ = {std::make_unique_for_overwrite<char[]>(size), size};
    }
    return block_.bytes.get();
  }

  static void free_spares() { spares().clear(); }

private:
  struct Block {
    std::unique_ptr<char[]> bytes;
    std::int64_t size = 0;
  };
  // A spare block would hide a use after free from AddressSanitizer.
  static constexpr std::size_t most_spares = WEFT_ADDRESS_SANITIZER ? 0 : 6;

  // Never destroyed, since a program may use files while it exits.
  static std::vector<Block> &spares() {
    static auto *all = new std::vector<Block>;
    return *all;
  }

  Block block_;
};

} // namespace weft::posix
