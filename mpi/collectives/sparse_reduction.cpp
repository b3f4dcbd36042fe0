#include "mpi/collectives/sparse_reduction.hpp"

#include "framework/memory/layout.hpp"
#include "mpi/collectives/shadow_buffer.hpp"

#include <cmath>

namespace weft::mpi {
namespace {

// The longer of a rank's send and receive buffers, either of which may be empty.
const Buffer &whole_of(const Call &call) {
  return call.send.buffer.count >= call.receive.buffer.count ? call.send.buffer
                                                             : call.receive.buffer;
}

// Applies the program's operation to packed elements. It unpacks them first, since the program's
// function expects the layout of its datatype.
class PackedReduction : public weft_reduction {
public:
  explicit PackedReduction(const Call &call)
      : weft_reduction{apply_unpacked, &element_, call.reduction->commutative},
        original_(*call.reduction), real_(whole_of(call)),
        element_(layout::run(original_.layout->size)) {}
  PackedReduction(const PackedReduction &) = delete;
  PackedReduction &operator=(const PackedReduction &) = delete;

  Buffer buffer(const void *base, std::int64_t count) const {
    return {const_cast<void *>(base), count, &element_};
  }

private:
  static void apply_unpacked(const weft_reduction *base, const void *left, const void *right,
                             void *result, std::int64_t count) {
    const auto &self = static_cast<const PackedReduction &>(*base);
    const ShadowBuffer lefts(slice(self.real_, 0, count));
    const ShadowBuffer rights(slice(self.real_, 0, count));
    copy(lefts, self.buffer(left, count));
    copy(rights, self.buffer(right, count));
    combine(self.original_, lefts, rights, rights);
    copy(self.buffer(result, count), rights);
  }

  const weft_reduction &original_;
  Buffer real_;
  layout::Layout element_;
};

// The parts of a reduce-scatter's input, as slices of its packed copy.
std::vector<Buffer> parts_within(const Buffer &input, const Call &call) {
  std::vector<Buffer> parts;
  if (call.send.each == nullptr) return parts;
  const weft_team &own_side = call.team->own_side != nullptr ? *call.team->own_side : *call.team;
  std::int64_t first = 0;
  for (int rank = 0; rank < own_side.size; ++rank) {
    parts.push_back(slice(input, first, call.send.each[rank].count));
    first += parts.back().count;
  }
  return parts;
}

Task reduce_packed(Team team, const Call &call) {
  const PackedReduction reduction(call);
  const Scratch input(reduction.buffer(nullptr, call.send.buffer.count));
  const Scratch output(reduction.buffer(nullptr, call.receive.buffer.count));
  const std::vector<Buffer> parts = parts_within(input, call);
  copy(input, call.send.buffer);
  co_await team.perform({.kind = call.kind,
                         .root = call.root,
                         .send = {input, parts.empty() ? nullptr : parts.data()},
                         .receive = {output},
                         .reduction = &reduction});
  if (call.result == WEFT_OK) copy(call.receive.buffer, output);
}

} // namespace

bool is_sparse(const Call &call) {
  constexpr double harmless_bytes = 1 << 20;
  constexpr double harmless_ratio = 8;
  const weft_layout &layout = *call.reduction->layout;
  // In floating point, since the span need not fit in 64 bits.
  const auto count = static_cast<double>(whole_of(call).count);
  const double span = static_cast<double>(layout.true_extent) +
                      count * std::abs(static_cast<double>(layout.extent));
  return count > 0 &&
         span > harmless_bytes + harmless_ratio * count * static_cast<double>(layout.size);
}

weft_result start_packed(Call &call) {
  call.result = WEFT_OK;
  // The packed call starts at once, so it keeps this one's place in the order.
  const Team team(call);
  const bool is_ordered = (call.flags & WEFT_COLL_ORDERED) != 0;
  return serve(call, reduce_packed(is_ordered ? team.ordered() : team, call));
}

} // namespace weft::mpi
