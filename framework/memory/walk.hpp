// Visits any range of a buffer's packed bytes, in order. Finding the range's start costs one
// division and one binary search for each level of the layout, so a walk keeps no state between
// calls.
//
// A visitor is a small value, passed down and handed back so that it can live in registers:
//   void run(char *address, size_t size);
//   void runs(char *address, size_t size, ptrdiff_t stride, size_t count);
#pragma once

#include "framework/memory/layout.hpp"

#include <algorithm>

namespace weft::layout {

namespace detail {

template <class Visitor>
Visitor walk(const Piece &piece, char *first, int64_t skip, int64_t size, Visitor visitor);

template <class Visitor>
Visitor walk_blocks(const Piece &piece, char *first, int64_t count, Visitor visitor);

template <class Visitor>
[[gnu::always_inline]] inline Visitor walk_whole(const Piece &piece, char *first, Visitor visitor) {
  if (!piece.is_run()) return walk_blocks(piece, first, piece.count, visitor);
  visitor.run(first, piece.block_size);
  return visitor;
}

template <class Visitor>
Visitor walk_blocks(const Piece &piece, char *first, int64_t count, Visitor visitor) {
  const std::span<const Piece> parts = piece.parts;
  const int64_t stride = piece.stride;
  if (parts.empty()) {
    visitor.runs(first, piece.block_size, stride, count);
    return visitor;
  }
  const int64_t origin = parts.front().offset;
  for (char *block = first; count > 0; --count, block += stride)
    for (const Piece &part : parts)
      visitor = walk_whole(part, block + (part.offset - origin), visitor);
  return visitor;
}

template <class Visitor>
Visitor walk_within_block(const Piece &piece, char *block, int64_t skip, int64_t size,
                          Visitor visitor) {
  const std::span<const Piece> parts = piece.parts;
  if (parts.empty()) {
    visitor.run(block + skip, size);
    return visitor;
  }
  const int64_t origin = parts.front().offset;
  auto part = std::partition_point(parts.begin(), parts.end(),
                                   [=](const Piece &each) { return each.position <= skip; });
  for (skip -= (--part)->position; size > 0; ++part, skip = 0) {
    char *first = block + (part->offset - origin);
    const int64_t taken = std::min(size, part->size() - skip);
    visitor = taken == part->size() ? walk_whole(*part, first, visitor)
                                    : walk(*part, first, skip, taken, visitor);
    size -= taken;
  }
  return visitor;
}

template <class Visitor>
Visitor walk(const Piece &piece, char *first, int64_t skip, int64_t size, Visitor visitor) {
  char *block = first + skip / piece.block_size * piece.stride;
  if (const int64_t within = skip % piece.block_size; within > 0) {
    const int64_t taken = std::min(size, piece.block_size - within);
    visitor = walk_within_block(piece, block, within, taken, visitor);
    block += piece.stride;
    size -= taken;
  }
  const int64_t whole_blocks = size / piece.block_size;
  const int64_t rest = size % piece.block_size;
  if (whole_blocks > 0) visitor = walk_blocks(piece, block, whole_blocks, visitor);
  if (rest == 0) return visitor;
  return walk_within_block(piece, block + whole_blocks * piece.stride, 0, rest, visitor);
}

} // namespace detail

// The range must lie within the buffer's packed size.
template <class Visitor>
Visitor walk(const weft_buffer &buffer, size_t offset, size_t size, Visitor visitor) {
  if (size == 0) return visitor;
  const Layout &layout = of(buffer);
  const Piece all = repeat(layout.root, buffer.count, layout.extent);
  // The base is null where displacements are addresses, so it is offset as an integer.
  char *first = reinterpret_cast<char *>(reinterpret_cast<uintptr_t>(buffer.base) + all.offset);
  if (size == static_cast<size_t>(all.size())) return detail::walk_whole(all, first, visitor);
  return detail::walk(all, first, static_cast<int64_t>(offset), static_cast<int64_t>(size),
                      visitor);
}

} // namespace weft::layout
