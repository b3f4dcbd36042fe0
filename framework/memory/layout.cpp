#include "framework/memory/layout.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace weft::layout {
namespace {

// A list this short is spliced into the one that holds it, so that their runs can merge.
constexpr size_t longest_spliced_list = 8;

// This many consecutive links of one level in a chain become one link of the next level.
constexpr int links_per_level = 8;

constexpr Layout one_byte = run(1);

Layout bounded(const Piece &root, int64_t lowest, int64_t highest, const Chain *chain) {
  const int64_t true_extent = checked_subtract(highest, lowest);
  return with_extent({{root.size(), 0, lowest, true_extent, false}, root, chain}, true_extent);
}

int64_t true_upper(const Layout &layout) { return layout.true_lower + layout.true_extent; }

bool same_blocks(const Piece &one, const Piece &other) {
  return one.block_size == other.block_size && one.parts.data() == other.parts.data();
}

// From the last block of one piece to the first of the next.
int64_t step(const Piece &from, const Piece &to) {
  return to.offset - (from.offset + (from.count - 1) * from.stride);
}

// A part of a list, with the offset that it has where the list lies.
Piece placed(const Piece &list, Piece part) {
  part.offset = list.offset + (part.offset - list.parts.front().offset);
  return part;
}

// Sets each piece's position, and returns the list that they make.
Piece list_of(std::vector<Piece> &pieces) {
  int64_t size = 0;
  for (Piece &piece : pieces) piece.position = std::exchange(size, size + piece.size());
  return {.offset = pieces.front().offset, .block_size = size, .parts = pieces};
}

bool is_due_for_shortening(const Chain &outermost) {
  const Chain *link = &outermost;
  for (int seen = 0; seen < links_per_level; ++seen, link = link->inner)
    if (link->inner == nullptr || link->level != outermost.level) return false;
  return true;
}

} // namespace

void overflow() { throw std::overflow_error("a size or displacement does not fit in 64 bits"); }

Layout repeat(const Layout &element, int64_t count, int64_t stride) {
  if (checked_multiply(element.size, count) == 0) return run(0);
  const int64_t reach = checked_multiply(count - 1, stride);
  const int64_t lowest = checked_add(element.true_lower, std::min<int64_t>(reach, 0));
  const int64_t highest = checked_add(true_upper(element), std::max<int64_t>(reach, 0));
  return bounded(repeat(element.root, count, stride), lowest, highest,
                 count == 1 ? element.chain : nullptr);
}

Layout shift(const Layout &layout, int64_t displacement) {
  if (layout.size == 0) return run(0);
  const int64_t lowest = checked_add(layout.true_lower, displacement);
  const int64_t highest = checked_add(true_upper(layout), displacement);
  Piece root = layout.root;
  root.offset += displacement;
  return bounded(root, lowest, highest, layout.chain);
}

void Sequence::append(const Layout &layout) {
  if (layout.size == 0) return;
  size_ = checked_add(size_, layout.size);
  lowest_ = std::min(lowest_, layout.true_lower);
  highest_ = std::max(highest_, true_upper(layout));
  checked_subtract(highest_, lowest_); // So no distance between two pieces can overflow.

  const Piece &root = layout.root;
  const Chain *list = layout.chain;
  if (list == nullptr || list->level > 0 || root.parts.size() > longest_spliced_list) {
    consider_as_inner(list);
    return append(root);
  }
  consider_as_inner(list->inner);
  for (const Piece &part : root.parts) append(placed(root, part));
}

void Sequence::consider_as_inner(const Chain *list) {
  if (list != nullptr && (chain_.inner == nullptr || list->size > chain_.inner->size))
    chain_.inner = list;
}

void Sequence::append(Piece piece) {
  piece.position = 0; // The position of a root. list_of() sets those of a list's parts.
  if (!pieces_.empty()) {
    Piece &last = pieces_.back();
    if (last.is_run() && piece.is_run() && step(last, piece) == last.block_size) {
      last.block_size += piece.block_size;
      return;
    }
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
  // The largest list may have been folded into a repetition, which ends the chain.
  const auto inner = std::find_if(pieces_.begin(), pieces_.end(), [this](const Piece &piece) {
    return chain_.inner != nullptr && piece.count == 1 &&
           piece.parts.data() == chain_.inner->parts.data();
  });
  if (inner == pieces_.end()) chain_.inner = nullptr;
  if (pieces_.size() == 1) return bounded(pieces_.front(), lowest_, highest_, chain_.inner);

  Piece root = list_of(pieces_);
  chain_ = {pieces_, size_, chain_.inner, static_cast<size_t>(inner - pieces_.begin())};
  while (is_due_for_shortening(chain_)) shorten_chain(root);
  return bounded(root, lowest_, highest_, &chain_);
}

// Replaces the outermost links by one list: of all that precedes the rest of the chain, of that
// rest, and of all that follows it.
void Sequence::shorten_chain(Piece &root) {
  std::vector<Piece> before, after;
  Piece rest = root;
  const Chain *link = &chain_;
  for (int taken = 0; taken < links_per_level; ++taken, link = link->inner) {
    for (size_t index = 0; index < link->inner_index; ++index)
      before.push_back(placed(rest, link->parts[index]));
    for (size_t index = link->parts.size() - 1; index > link->inner_index; --index)
      after.push_back(placed(rest, link->parts[index]));
    rest = placed(rest, link->parts[link->inner_index]);
  }
  std::reverse(after.begin(), after.end());

  std::vector<Piece> &list = regrouped_.emplace_front();
  append_as_one(list, std::move(before));
  const size_t inner_index = list.size();
  list.push_back(rest);
  append_as_one(list, std::move(after));
  root = list_of(list);
  chain_ = {list, size_, link, inner_index, chain_.level + 1};
}

void Sequence::append_as_one(std::vector<Piece> &list, std::vector<Piece> pieces) {
  if (!pieces.empty()) list.push_back(list_of(regrouped_.emplace_front(std::move(pieces))));
}

} // namespace weft::layout

const weft_layout *weft_byte_layout() { return &weft::layout::one_byte; }
