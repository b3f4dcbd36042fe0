#include "framework/memory/device/pipeline.hpp"

#include <weft/host.h>

#include <algorithm>

namespace weft::device {

Pipeline::Pipeline(const weft_buffer &buffer, std::size_t start, std::size_t end)
    : owner_(known_owner_of(weft_buffer_run(&buffer))), buffer_(buffer), start_(start), end_(end),
      requested_up_to_(start), written_up_to_(start) {}

std::unique_ptr<Pipeline> Pipeline::open(const weft_buffer &buffer, std::size_t start,
                                         std::size_t end) {
  auto pipeline = std::make_unique<Pipeline>(buffer, start, end);
  for (Half &half : std::span(pipeline->halves_).first(end - start > chunk_bytes ? 2 : 1)) {
    half.chunk = take_chunk(pipeline->owner_);
    if (!half.chunk) return nullptr;
  }
  return pipeline;
}

// `offset` is where a chunk begins.
void Pipeline::start_copy(std::size_t offset, bool to_device) {
  Half &half = half_for(offset);
  half.copy.start(owner_, buffer_, offset, {half.chunk.get(), std::min(chunk_bytes, end_ - offset)},
                  to_device);
}

std::span<const std::byte> Pipeline::read(std::size_t offset, std::size_t most) {
  const std::size_t within = within_chunk(offset);
  const std::size_t wanted_up_to = std::min(end_, offset - within + 2 * chunk_bytes);
  for (; requested_up_to_ < wanted_up_to; requested_up_to_ += chunk_bytes)
    start_copy(requested_up_to_, false);
  Half &half = half_for(offset);
  half.copy.finish();
  return {half.chunk.get() + within, std::min({most, chunk_bytes - within, end_ - offset})};
}

void Pipeline::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t offset = written_up_to_, within = within_chunk(offset);
    const std::size_t size = std::min(bytes.size(), chunk_bytes - within);
    Half &half = half_for(offset);
    half.copy.finish();
    weft_memmove(half.chunk.get() + within, bytes.data(), size);
    bytes = bytes.subspan(size);
    written_up_to_ += size;
    if (within + size == chunk_bytes || written_up_to_ == end_) start_copy(offset - within, true);
  }
}

} // namespace weft::device
