// Algorithms with a root.
#include "algorithms.hpp"

#include "../common/binomial_tree.hpp"
#include "../common/partition.hpp"
#include "../common/reduction_order.hpp"

#include <weft/params.hpp>

namespace weft::tuned {
namespace {

const Param<Bytes> segment_size{"segment_size",
                                128_KiB,
                                "The pieces in which data flow through a pipelined tree.",
                                {.minimum = 1, .unanimous = true}};

// A rank's place in a tree that is filled level by level.
class Tree {
public:
  Tree(const Team &team, int root, int fan)
      : root_(root), size_(team.size()), fan_(fan), place_(distance_from(team, root)) {}

  bool is_root() const { return place_ == 0; }
  int parent() const { return rank_at((place_ - 1) / fan_); }
  int child_count() const { return std::clamp(size_ - (place_ * fan_ + 1), 0, fan_); }
  int child(int index) const { return rank_at(place_ * fan_ + 1 + index); }

private:
  int rank_at(int place) const { return (root_ + place) % size_; }
  int root_, size_, fan_, place_;
};

std::int64_t elements_per_segment(const Buffer &data) {
  const auto element_size = std::max<std::int64_t>(data.layout->size, 1);
  return std::max<std::int64_t>(static_cast<std::int64_t>(*segment_size) / element_size, 1);
}

int binomial_subtree_size(const Team &team, int root) {
  return std::min(binomial_reach(team, root), team.size() - distance_from(team, root));
}

} // namespace

// A rank passes one segment on while the next arrives. Segments are cut from the packed bytes,
// which are the same whatever a rank's type. A buffer with gaps alternates between two staging
// areas.
Task bcast_pipeline(Team team, const Call &call, int fan_out) {
  const Tree tree(team, call.root, fan_out);
  const Buffer &data = call.receive.buffer;
  const bool staged = !data.layout->dense;
  const std::size_t length = std::min<std::size_t>(*segment_size, size_of(data));
  const Scratch staging(staged ? 2 * length : 0);
  Batch messages(fan_out + 1);
  for (std::size_t first = 0; first < size_of(data); first += length) {
    const std::size_t size = std::min(length, size_of(data) - first);
    char *start =
        staged ? weft_buffer_run(&staging) + first % (2 * length) : weft_buffer_run(&data) + first;
    const Buffer segment = bytes(start, size);
    if (staged && tree.is_root()) weft_pack(&data, first, start, size);
    if (!tree.is_root()) messages.add(team.receive(segment, tree.parent()));
    co_await messages;
    for (int index = 0; index < tree.child_count(); ++index)
      messages.add(team.send(segment, tree.child(index)));
    if (staged && !tree.is_root()) weft_unpack(&data, first, start, size);
  }
  co_await messages;
}

Task reduce_pipeline(Team team, const Call &call) {
  const ReductionLinks links(team.size(), team.rank(), call.root);
  const bool is_root = team.rank() == call.root;
  const Buffer &own = call.send.buffer;
  const std::int64_t length = elements_per_segment(own);
  const Scratch incoming(slice_up_to(own, 0, length));
  const Scratch spare(incoming, is_root ? 0 : 1);
  for (std::int64_t first = 0; first < own.count; first += length) {
    Buffer partial = slice_up_to(own, first, length);
    const Buffer sum =
        is_root ? slice(call.receive.buffer, first, partial.count) : slice(spare, 0, partial.count);
    for (const int child : links.children()) {
      co_await team.receive(slice(incoming, 0, partial.count), child);
      combine_in_order(*call.reduction, team.rank(), partial, child, incoming, sum);
      partial = sum;
    }
    if (!is_root) co_await team.send(partial, links.parent());
  }
}

Task gather_binomial(Team team, const Call &call) {
  const int count = binomial_subtree_size(team, call.root);
  const PackedBlocks held(size_of(call.send.buffer), count);
  copy(held.at(0), call.send.buffer);
  for (int distance = 1; distance < count; distance *= 2)
    co_await team.receive(held.at(distance, std::min(distance, count - distance)),
                          team.ahead(distance));
  if (team.rank() != call.root)
    co_await team.send(held.at(0, count), team.behind(binomial_reach(team, call.root)));
  else
    for (int index = 0; index < count; ++index)
      team.keep(block(call.receive, team.ahead(index)), held.at(index));
}

Task scatter_binomial(Team team, const Call &call) {
  const int reach = binomial_reach(team, call.root);
  const int count = binomial_subtree_size(team, call.root);
  const PackedBlocks held(size_of(call.receive.buffer), count);
  if (team.rank() == call.root) {
    team.keep(call.receive.buffer, block(call.send, call.root));
    for (int index = 1; index < count; ++index)
      copy(held.at(index), block(call.send, team.ahead(index)));
  } else {
    co_await team.receive(held.at(0, count), team.behind(reach));
    copy(call.receive.buffer, held.at(0));
  }
  for (int distance = reach / 2; distance > 0; distance /= 2)
    if (distance < count)
      co_await team.send(held.at(distance, std::min(distance, count - distance)),
                         team.ahead(distance));
}

} // namespace weft::tuned
