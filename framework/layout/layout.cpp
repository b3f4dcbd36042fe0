#include "framework/layout/layout.hpp"

#include <algorithm>
#include <stdexcept>

namespace weft::layout {
namespace {

// A list this short is spliced into the one that holds it, so that their runs can merge.
constexpr size_t longest_spliced_list = 8;

constexpr Layout one_byte = run(1);

Layout bounded(const Piece &root, int64_t lowest, int64_t highest) {
  const int64_t true_extent = checked_subtract(highest, lowest);
  return with_extent({{root.size(), 0, lowest, true_extent, false}, root}, true_extent);
}

int64_t true_upper(const Layout &layout) { return layout.true_lower + layout.true_extent; }

bool same_blocks(const Piece &one, const Piece &other) {
  return one.block_size == other.block_size && one.parts.data() == other.parts.data();
}

// From the last block of one piece to the first of the next.
int64_t step(const Piece &from, const Piece &to) {
  return to.offset - (from.offset + (from.count - 1) * from.stride);
}

} // namespace

void overflow() { throw std::overflow_error("a size or displacement does not fit in 64 bits"); }

Layout repeat(const Layout &element, int64_t count, int64_t stride) {
  if (checked_multiply(element.size, count) == 0) return run(0);
  const int64_t reach = checked_multiply(count - 1, stride);
  const int64_t lowest = checked_add(element.true_lower, std::min<int64_t>(reach, 0));
  const int64_t highest = checked_add(true_upper(element), std::max<int64_t>(reach, 0));
  return bounded(repeat(element.root, count, stride), lowest, highest);
}

Layout shift(const Layout &layout, int64_t displacement) {
  if (layout.size == 0) return run(0);
  const int64_t lowest = checked_add(layout.true_lower, displacement);
  const int64_t highest = checked_add(true_upper(layout), displacement);
  Piece root = layout.root;
  root.offset += displacement;
  return bounded(root, lowest, highest);
}

void Sequence::append(const Layout &layout) {
  if (layout.size == 0) return;
  size_ = checked_add(size_, layout.size);
  lowest_ = std::min(lowest_, layout.true_lower);
  highest_ = std::max(highest_, true_upper(layout));
  checked_subtract(highest_, lowest_); // So no distance between two pieces can overflow.

  const Piece &root = layout.root;
  if (root.count > 1 || root.parts.empty() || root.parts.size() > longest_spliced_list)
    return append(root);
  for (Piece part : root.parts) {
    part.offset = root.offset + (part.offset - root.parts.front().offset);
    append(part);
  }
}

void Sequence::append(Piece piece) {
  piece.position = 0;
  if (!pieces_.empty()) {
    Piece &last = pieces_.back();
    if (last.is_run() && piece.is_run() && step(last, piece) == last.block_size) {
      last.block_size += piece.block_size;
      return;
    }
    piece.position = last.position + last.size();
    fold_last();
  }
  pieces_.push_back(piece);
}

// Any two blocks are evenly spaced, so it takes three to start a fold.
void Sequence::fold_last() {
  if (pieces_.size() < 2) return;
  const Piece last = pieces_.back();
  Piece &previous = pieces_.end()[-2];
  const int64_t stride = step(previous, last);
  if (!same_blocks(previous, last) || (last.count > 1 && last.stride != stride)) return;

  if (previous.count > 1) {
    if (previous.stride != stride) return;
    previous.count += last.count;
    pieces_.pop_back();
  } else if (pieces_.size() > 2) {
    Piece &first = pieces_.end()[-3];
    if (first.count > 1 || !same_blocks(first, last) || step(first, previous) != stride) return;
    first.count = 2 + last.count;
    first.stride = stride;
    pieces_.resize(pieces_.size() - 2);
  }
}

Layout Sequence::finish() {
  if (pieces_.empty()) return run(0);
  fold_last();
  pieces_.shrink_to_fit();
  const Piece &first = pieces_.front();
  if (pieces_.size() == 1) return bounded(first, lowest_, highest_);
  return bounded({.offset = first.offset, .block_size = size_, .parts = pieces_}, lowest_,
                 highest_);
}

} // namespace weft::layout

const weft_layout *weft_byte_layout() { return &weft::layout::one_byte; }
