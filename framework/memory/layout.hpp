// Layouts as Weft sees them: small trees of strided pieces, and the ways to compose them.
//
// A layout is a value that owns nothing. It may point into the layouts and the `Sequence` that it
// was made from, so those stay in place, unchanged, for as long as it is used.
// However it was composed, its depth grows only with logarithms of its size, so walks may recurse.
// Whatever would pass 64 bits throws std::overflow_error.
#pragma once

#include <weft/layout.h>

#include <cstdint>
#include <forward_list>
#include <span>
#include <vector>

namespace weft::layout {

// `count` equal blocks, `stride` bytes apart. A block is one run of bytes or, if there are `parts`,
// those in order, moved as one so that the first begins where the block does.
// No part is empty, and runs that follow each other without a gap are one block.
struct Piece {
  int64_t offset = 0;     // Of the first byte in packed order.
  int64_t block_size = 0; // Bytes of data in each block.
  int64_t count = 1;
  int64_t stride = 0;
  std::span<const Piece> parts{};
  int64_t position = 0; // As a part: the bytes of data that precede it in the block.

  constexpr int64_t size() const { return block_size * count; }
  constexpr bool is_run() const { return count == 1 && parts.empty(); }
};

// A list of parts that is not repeated, as one link in a chain of such lists.
//
// Chains keep a layout shallow. A repetition is at least twice the size of what it repeats, and a
// list is at least twice the size of each list in it but the largest. So the only path that can
// grow long is the chain through the largest lists, as when a program adds one field at a time.
// `Sequence` shortens that chain in the way that a counter carries: several consecutive lists of
// one level become a single list of the next level.
struct Chain {
  std::span<const Piece> parts;
  int64_t size = 0;
  const Chain *inner = nullptr; // The next link, if there is one,
  size_t inner_index = 0;       // and which of the parts it is.
  int level = 0;
};

struct Layout : weft_layout {
  Piece root;
  const Chain *chain = nullptr;    // Set if the root is a list that is not repeated.
  const Layout *on_host = nullptr; // If this one is `on_device`: the same layout, for the host.
};

inline const Layout &of(const weft_buffer &buffer) {
  return *static_cast<const Layout *>(buffer.layout);
}

constexpr Layout run(int64_t size) { return {{size, size, 0, size, true}, {.block_size = size}}; }

// The same layout, for a buffer in a device's memory.
constexpr Layout on_device(const Layout &layout) {
  Layout twin = layout;
  twin.dense = false;
  twin.on_device = true;
  twin.on_host = &layout;
  return twin;
}

constexpr Layout with_extent(Layout layout, int64_t extent) {
  layout.extent = extent;
  layout.dense = layout.size == 0 || (layout.root.is_run() && layout.size == extent);
  return layout;
}

// `count` copies of a piece, with no more depth than they need. Overflow is the caller's concern.
constexpr Piece repeat(const Piece &piece, int64_t count, int64_t stride) {
  if (count == 1) return piece;
  if (piece.is_run() && stride == piece.block_size) return {piece.offset, piece.block_size * count};
  if (piece.count == 1) return {piece.offset, piece.block_size, count, stride, piece.parts};
  if (int64_t period = 0;
      !__builtin_mul_overflow(piece.count, piece.stride, &period) && period == stride)
    return {piece.offset, piece.block_size, piece.count * count, piece.stride, piece.parts};
  return {piece.offset, piece.size(), count, stride, {&piece, 1}};
}

// In the layouts that these functions and `Sequence` return, the extent is the true extent.
Layout repeat(const Layout &element, int64_t count, int64_t stride);
Layout repeat(Layout &&element, int64_t count, int64_t stride) = delete;
Layout shift(const Layout &layout, int64_t displacement);

// Joins layouts in order. It merges runs that touch, and folds evenly spaced blocks into one piece.
class Sequence {
public:
  void append(const Layout &layout);
  // Nothing may be appended afterwards.
  Layout finish();

private:
  void append(Piece piece);
  void fold_last();
  void consider_as_inner(const Chain *list);
  void shorten_chain(Piece &root);
  void append_as_one(std::vector<Piece> &list, std::vector<Piece> pieces);

  std::vector<Piece> pieces_;
  Chain chain_;
  std::forward_list<std::vector<Piece>> regrouped_; // The lists that shortening has made.
  int64_t size_ = 0;
  int64_t lowest_ = INT64_MAX;
  int64_t highest_ = INT64_MIN;
};

[[noreturn]] void overflow();

inline int64_t checked_add(int64_t left, int64_t right) {
  if (__builtin_add_overflow(left, right, &left)) overflow();
  return left;
}

inline int64_t checked_subtract(int64_t left, int64_t right) {
  if (__builtin_sub_overflow(left, right, &left)) overflow();
  return left;
}

inline int64_t checked_multiply(int64_t left, int64_t right) {
  if (__builtin_mul_overflow(left, right, &left)) overflow();
  return left;
}

} // namespace weft::layout
