// The shared memory through which one rank of one team publishes data to the others.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace weft::sm {

// A team moves through numbered steps, from 1 up. In each, a rank may publish one payload, may read
// the others' payloads, and then finishes the step. Only its owner writes a StepBuffer, but for
// one case: a reader may overwrite a part of a payload that it alone reads, as its answer.
//
// Memory order. The owner fills a slot and then stores its step with release; a reader loads that
// with acquire. A reader stores `finished` with release after its last read; the owner loads that
// with acquire before it reuses the space. `answered` orders answers in the same way.
struct StepBuffer {
  static constexpr std::size_t line_bytes = 64;
  static constexpr std::uint64_t slot_count = 64;

  // A short payload begins in the cache line that readers poll, and runs on through the next ones.
  // Processors fetch lines in pairs, so no two slots share a pair.
  struct alignas(2 * line_bytes) Slot {
    std::atomic<std::uint64_t> step;
    std::uint32_t size;
    std::uint32_t fingerprint; // Of the call; see weft_coll_fingerprint().
    union {
      std::array<std::byte, 8 * line_bytes - 16> payload;
      std::uint32_t ring_offset; // Of a longer one.
    };
  };
  static constexpr std::size_t short_bytes = sizeof(Slot::payload);
  static constexpr std::size_t first_line_bytes = line_bytes - offsetof(Slot, payload);

  Slot &slot(std::uint64_t step) { return slots[step % slot_count]; }

  std::span<std::byte> payload(std::uint64_t step) {
    Slot &filled = slot(step);
    return {filled.size <= short_bytes ? filled.payload.data() : ring() + filled.ring_offset,
            filled.size};
  }

  // Longer payloads lie in a ring that follows this struct.
  std::byte *ring() { return reinterpret_cast<std::byte *>(this + 1); }

  alignas(2 * line_bytes) std::atomic<std::uint64_t> finished;
  alignas(2 * line_bytes) std::atomic<std::uint64_t> answered;
  std::array<Slot, slot_count> slots;
};

// The owner's private record of its ring: where each payload goes, and when that space is free.
class RingAllocator {
public:
  explicit RingAllocator(std::size_t ring_bytes) : ring_bytes_(ring_bytes) {}

  // Four such payloads fit, so that a writer can keep ahead of its readers.
  static constexpr std::size_t largest_payload(std::size_t ring_bytes) { return ring_bytes / 4; }
  // Two suffice in a step that all ranks take together.
  static constexpr std::size_t largest_in_lockstep(std::size_t ring_bytes) {
    return ring_bytes / 2;
  }

  std::size_t ring_bytes() const { return ring_bytes_; }
  std::uint64_t step() const { return step_; }
  void finish_step() { ends_[step_++ % StepBuffer::slot_count] = end_; }

  // Assigns this step's payload, which is too long for its slot, an offset in the ring.
  std::uint32_t place(std::size_t size) {
    if (size > largest_in_lockstep(ring_bytes_))
      throw std::length_error("coll sm has tried to publish more than its ring has room for");
    const std::size_t length = (size + StepBuffer::line_bytes - 1) & -StepBuffer::line_bytes;
    if (length > bytes_to_end()) end_ += bytes_to_end();
    const std::size_t offset = next_offset();
    end_ += length;
    return static_cast<std::uint32_t>(offset);
  }

  // Where the next payload goes, unless it must wrap.
  std::size_t next_offset() const { return end_ % ring_bytes_; }
  std::size_t bytes_to_end() const { return ring_bytes_ - next_offset(); }

  // The step that all ranks must have finished before this step's slot may be written.
  std::uint64_t slot_prerequisite() const {
    return step_ - std::min(step_, StepBuffer::slot_count);
  }
  // The same for its place in the ring. That is `known`, the latest step that all are known to have
  // finished, if it suffices.
  std::uint64_t prerequisite(std::uint64_t known) const {
    std::uint64_t needed = std::max(known, slot_prerequisite());
    while (end_ - ends_[needed % StepBuffer::slot_count] > ring_bytes_) ++needed;
    return needed;
  }

private:
  std::size_t ring_bytes_;
  std::uint64_t step_ = 1;
  std::uint64_t end_ = 0;                                    // Bytes of ring ever used or skipped.
  std::array<std::uint64_t, StepBuffer::slot_count> ends_{}; // `end_` after each recent step.
};

} // namespace weft::sm
