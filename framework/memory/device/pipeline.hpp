// The two ends of a long transfer through the host. Each has two chunks of staging memory, so that
// the device fills or empties one while the transport works on the other.
#pragma once

#include "framework/memory/device/staging.hpp"

#include <array>

#pragma GCC visibility push(default)
namespace weft::device {

// The packed bytes of a buffer on a device, from `start` up to `end`, taken or given in order.
class Pipeline {
public:
  // Null if there is not enough staging memory.
  static std::unique_ptr<Pipeline> open(const weft_buffer &buffer, std::size_t start,
                                        std::size_t end);
  Pipeline(const weft_buffer &buffer, std::size_t start, std::size_t end);

  // From the device: at most `most` bytes from `offset` on, which must not go back to an earlier
  // chunk. They are valid until the next call.
  std::span<const std::byte> read(std::size_t offset, std::size_t most);

  // To the device: the next bytes. They are in place once the pipeline has been destroyed.
  void write(std::span<const std::byte> bytes);

private:
  struct Half {
    Chunk chunk;
    PendingCopy copy; // After the chunk, so that the copy ends before the chunk is given back.
  };

  Half &half_for(std::size_t offset) { return halves_[(offset - start_) / chunk_bytes % 2]; }
  std::size_t within_chunk(std::size_t offset) const { return (offset - start_) % chunk_bytes; }
  void start_copy(std::size_t offset, bool to_device);

  const Accelerator &owner_;
  weft_buffer buffer_;
  std::size_t start_, end_;
  std::size_t requested_up_to_, written_up_to_;
  std::array<Half, 2> halves_;
};

} // namespace weft::device
#pragma GCC visibility pop
