// Pinned host memory, through which bytes pass between a device and a transport. It is pinned once,
// since pinning for each message would take far longer than the copy.
#pragma once

#include "framework/memory/device/accelerators.hpp"

#include <cstddef>
#include <memory>
#include <span>

#pragma GCC visibility push(default)
namespace weft::device {

// Long enough to dwarf the microseconds that starting a copy takes.
constexpr std::size_t chunk_bytes = 512U << 10U;

struct ChunkReturner {
  void operator()(std::byte *chunk) const;
};
using Chunk = std::unique_ptr<std::byte, ChunkReturner>;

// Null if all are in use.
Chunk take_chunk(const Accelerator &user);

// A chunk for a copy that ends before the next begins.
std::byte *scratch_chunk(const Accelerator &user);

// A copy between part of a device's buffer and consecutive bytes, which goes on by itself. Its end
// is awaited at the latest when it is destroyed.
class PendingCopy {
public:
  PendingCopy() = default;
  ~PendingCopy() { finish(); }
  PendingCopy(const PendingCopy &) = delete;
  PendingCopy &operator=(const PendingCopy &) = delete;

  // Both first finish the copy before. They note a failure, as `finish` does.
  void start(const Accelerator &owner, const weft_device_copy &copy);
  void start(const Accelerator &owner, const weft_buffer &buffer, std::size_t offset,
             std::span<std::byte> pinned, bool to_buffer);
  void finish();

private:
  const Accelerator *owner_ = nullptr; // Null unless a copy is under way.
  void *pending_ = nullptr;
  std::uintptr_t address_ = 0;
};

} // namespace weft::device
#pragma GCC visibility pop
