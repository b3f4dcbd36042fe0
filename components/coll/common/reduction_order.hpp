// The one order in which reductions combine their operands.
//
// Floating-point arithmetic is not associative, and which algorithm serves a call depends on more
// than its arguments: on how busy the team has been, or on whether the call is persistent. So all
// algorithms for a reduce, allreduce or reduce-scatter put their brackets in the same places.
#pragma once

#include <weft/buffers.hpp>

#include <array>
#include <bit>
#include <span>

namespace weft {

// A binary tree whose leaves are the ranks, in order. The first ranks pair off, until what is left
// is a power of two of "places", and the tree over those is perfect:
//
//   3 ranks: (0 1) 2      5 ranks: ((0 1) 2) (3 4)      6 ranks: ((0 1) (2 3)) (4 5)
class ReductionOrder {
public:
  // The ranks below one node.
  struct Subtree {
    int first, end;

    bool is_leaf() const { return end - first == 1; }
    bool holds(int rank) const { return first <= rank && rank < end; }
  };

  explicit ReductionOrder(int ranks)
      : ranks_(ranks),
        pairs_(ranks - static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks)))) {}

  int place_count() const { return ranks_ - pairs_; }
  bool is_paired(int rank) const { return rank < 2 * pairs_; }
  int place_of(int rank) const { return is_paired(rank) ? rank / 2 : rank - pairs_; }
  int first_rank_at(int place) const { return place + std::min(place, pairs_); }

  Subtree whole() const { return {0, ranks_}; }

  // The left and the right operand of a node.
  std::array<Subtree, 2> halves(Subtree node) const {
    const int middle = node.end - node.first == 2
                           ? node.first + 1
                           : first_rank_at((place_of(node.first) + place_of(node.end)) / 2);
    return {{{node.first, middle}, {middle, node.end}}};
  }

private:
  int ranks_, pairs_;
};

// Combines this rank's partial result with that of another subtree, to which `other_rank` belongs.
inline void combine_in_order(const weft_reduction &reduction, int own_rank, const Buffer &own,
                             int other_rank, const Buffer &other, const Buffer &result) {
  if (own_rank < other_rank)
    combine(reduction, own, other, result);
  else
    combine(reduction, other, own, result);
}

// One rank's part in reducing to `root` by messages: it combines what each child sends with what it
// has so far, and sends that to its parent. The root computes the nodes above its own leaf, and any
// other node is computed by its lowest rank.
class ReductionLinks {
public:
  ReductionLinks(int ranks, int rank, int root) {
    const ReductionOrder order(ranks);
    const auto computer_of = [root](ReductionOrder::Subtree node) {
      return node.holds(root) ? root : node.first;
    };
    for (ReductionOrder::Subtree node = order.whole(); !node.is_leaf();) {
      auto [own, other] = order.halves(node);
      if (other.holds(rank)) std::swap(own, other);
      if (computer_of(node) == rank)
        children_[--first_child_] = computer_of(other);
      else
        parent_ = computer_of(node);
      node = own;
    }
  }

  // In the order in which they must be combined.
  std::span<const int> children() const { return std::span(children_).subspan(first_child_); }
  int parent() const { return parent_; } // The root has none.

private:
  static constexpr std::size_t deepest = 31;
  std::array<int, deepest> children_;
  std::size_t first_child_ = deepest;
  int parent_ = -1;
};

// A reduction by one rank that has all operands at hand: its `own`, and for each other rank the
// packed bytes at `packed_of(rank)`.
template <class PackedOf> class LocalReduction {
public:
  LocalReduction(const weft_reduction &reduction, int ranks, int rank, const Buffer &own,
                 PackedOf packed_of)
      : reduction_(reduction), order_(ranks), rank_(rank), own_(own), packed_of_(packed_of) {}

  // `result` may be this rank's own operand.
  void into(const Buffer &result) const {
    if (own_.count == 0) return;
    // A pair needs no walk of the tree, which would show in the latency of a short reduction.
    if (order_.whole().end == 2 && own_.layout->dense)
      return combine_in_order(reduction_, rank_, own_, 1 - rank_, dense_operand(1 - rank_), result);
    copy(result, value_of(order_.whole(), result));
  }

private:
  using Subtree = ReductionOrder::Subtree;

  Buffer dense_operand(int rank) const {
    return {displaced(packed_of_(rank), -own_.layout->true_lower), own_.count, own_.layout};
  }

  // A value that has to be computed or unpacked is left in `room`.
  Buffer value_of(Subtree node, const Buffer &room) const {
    if (!node.is_leaf()) {
      compute(node, room);
      return room;
    }
    if (node.first == rank_) return own_;
    if (own_.layout->dense) return dense_operand(node.first);
    weft_unpack(&room, 0, packed_of_(node.first), size_of(room));
    return room;
  }

  // One half is built up in `result`, and the other in a temporary. In place, the former must be
  // the half with this rank's operand, which would otherwise be overwritten before it is used.
  void compute(Subtree node, const Buffer &result) const {
    const auto [left, right] = order_.halves(node);
    const bool left_in_result = left.holds(rank_) && same_place(own_, result);
    const bool needs_spare = !(left_in_result ? right : left).is_leaf() || !own_.layout->dense;
    const Scratch spare(own_, needs_spare ? 1 : 0);
    combine(reduction_, value_of(left, left_in_result ? result : spare),
            value_of(right, left_in_result ? spare : result), result);
  }

  const weft_reduction &reduction_;
  ReductionOrder order_;
  int rank_;
  const Buffer &own_;
  PackedOf packed_of_;
};

} // namespace weft
