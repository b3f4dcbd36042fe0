// The shared memory of one rank of one team.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace weft::sm {

// A team moves through numbered steps, from 1 up. In each, a rank may make one post, read posts of
// the others, and then finishes the step. Only its owner writes an outbox.
//
// Memory order. The owner fills a post and then stores its step with release; a reader loads that
// with acquire. A reader stores `finished` with release after its last read; the owner loads that
// with acquire before it reuses the space.
struct Outbox {
  static constexpr std::size_t line_bytes = 64;
  static constexpr std::uint64_t post_count = 64;

  // A short payload shares the line that readers poll. Processors fetch lines in pairs, so each
  // post has a pair to itself.
  struct alignas(2 * line_bytes) Post {
    std::atomic<std::uint64_t> step;
    std::uint32_t size, ring_offset;
    std::array<std::byte, line_bytes - 16> payload;
  };
  static constexpr std::size_t short_bytes = sizeof(Post::payload);

  Post &post(std::uint64_t step) { return posts[step % post_count]; }

  std::span<std::byte> payload(std::uint64_t step) {
    Post &made = post(step);
    return {made.size <= short_bytes ? made.payload.data() : ring() + made.ring_offset, made.size};
  }

  // Longer payloads lie in a ring that follows this struct.
  std::byte *ring() { return reinterpret_cast<std::byte *>(this + 1); }

  alignas(2 * line_bytes) std::atomic<std::uint64_t> finished;
  std::array<Post, post_count> posts;
};

// The owner's private account of an outbox: where a post goes, and when that space is free.
class Ledger {
public:
  explicit Ledger(std::size_t ring_bytes) : ring_bytes_(ring_bytes) {}

  // Four fit, so that a writer can keep ahead of its readers.
  static constexpr std::size_t largest_post(std::size_t ring_bytes) { return ring_bytes / 4; }

  std::uint64_t step() const { return step_; }
  void finish_step() { ends_[step_++ % Outbox::post_count] = end_; }

  // Assigns this step's payload its offset in the ring.
  std::uint32_t place(std::size_t size) {
    if (size <= Outbox::short_bytes) return 0;
    if (size > largest_post(ring_bytes_))
      throw std::length_error("coll sm has tried to post more than its ring has room for");
    const std::size_t length = (size + Outbox::line_bytes - 1) & -Outbox::line_bytes;
    std::size_t offset = end_ % ring_bytes_;
    if (offset + length > ring_bytes_) {
      end_ += ring_bytes_ - offset;
      offset = 0;
    }
    end_ += length;
    return static_cast<std::uint32_t>(offset);
  }

  // The step that all must have finished before this one's post is written: `known`, if that does.
  std::uint64_t prerequisite(std::uint64_t known) const {
    std::uint64_t needed = std::max(known, step_ - std::min(step_, Outbox::post_count));
    while (end_ - ends_[needed % Outbox::post_count] > ring_bytes_) ++needed;
    return needed;
  }

private:
  std::size_t ring_bytes_;
  std::uint64_t step_ = 1;
  std::uint64_t end_ = 0;                                // Bytes of ring ever used or skipped.
  std::array<std::uint64_t, Outbox::post_count> ends_{}; // `end_` after each recent step.
};

} // namespace weft::sm
