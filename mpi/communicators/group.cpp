#include "mpi/communicators/group.hpp"

#include "framework/job/guests.hpp"
#include "framework/job/instance.hpp"
#include "mpi/communicators/api.hpp"
#include "mpi/communicators/checks.hpp"

#include <weft/peers.h>

#include <algorithm>
#include <numeric>

namespace weft::mpi {

Group &Group::empty_ = []() -> Group & {
  auto *group = new Group({});
  group->predefine(MPI_GROUP_EMPTY);
  return *group;
}();

Group::Group(std::vector<weft_peer> peers) : Object(kind), peers_(std::move(peers)) {}

Ref<Group> Group::of(std::vector<weft_peer> peers, Object *session) {
  if (peers.empty()) return empty_;
  Ref<Group> group(new Group(std::move(peers)));
  group->session_ = session;
  const std::vector<weft_peer> &members = group->peers_;
  const auto own = std::find(members.begin(), members.end(), weft_self());
  if (own != members.end()) group->rank_ = static_cast<int>(own - members.begin());
  if (weft::job::guests::any())
    for (const weft_peer member : members)
      if (weft_peer_is_guest(member)) group->guests_.emplace_front(member);
  return group;
}

Ref<Group> Group::of_job() { return of(instance::all_ranks()); }

std::vector<int> Group::ranks_in(const Group &whole, const char *name) const {
  std::vector<int> ranks;
  ranks.reserve(size());
  for (const weft_peer peer : peers()) {
    ranks.push_back(whole.rank_of(peer));
    if (ranks.back() == MPI_UNDEFINED)
      fail(MPI_ERR_GROUP, "rank {} of group is no member of {}", ranks.size() - 1, name);
  }
  return ranks;
}

int Group::rank_of(weft_peer peer) const {
  if (peer < size() && peers_[peer] == peer) return peer;
  if (ranks_by_peer_.empty()) {
    ranks_by_peer_.resize(peers_.size());
    std::iota(ranks_by_peer_.begin(), ranks_by_peer_.end(), 0);
    std::sort(ranks_by_peer_.begin(), ranks_by_peer_.end(),
              [this](int one, int other) { return peers_[one] < peers_[other]; });
  }
  const auto found = std::partition_point(ranks_by_peer_.begin(), ranks_by_peer_.end(),
                                          [&](int rank) { return peers_[rank] < peer; });
  return found != ranks_by_peer_.end() && peers_[*found] == peer ? *found : MPI_UNDEFINED;
}

namespace {

enum class Membership : bool { outside, inside };

// Returns `peers`, followed by the members of `group` that are inside, or outside, `other`.
std::vector<weft_peer> sifted(const Group &group, Membership wanted, const Group &other,
                              std::vector<weft_peer> peers = {}) {
  for (const weft_peer peer : group.peers())
    if (other.contains(peer) == (wanted == Membership::inside)) peers.push_back(peer);
  return peers;
}

// Ranks that the program picks from a group. None is out of range, and none is picked twice.
class Selection {
public:
  Selection(const Group &group, std::span<const int> ranks) : Selection(group) {
    for (std::size_t i = 0; i < ranks.size(); ++i) pick(ranks[i], "ranks", i);
  }

  Selection(const Group &group, RankRanges ranges) : Selection(group) {
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const auto [first, last, stride] = ranges[i];
      if (stride == 0 || (stride > 0 ? first > last : first < last))
        fail(MPI_ERR_ARG, "ranges[{}] cannot get from {} to {} in strides of {}", i, first, last,
             stride);
      for (Count rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride)
        pick(static_cast<int>(rank), "ranges", i);
    }
  }

  Ref<Group> picked() && { return Group::of(std::move(peers_), group_.session()); }

  Ref<Group> others() const {
    std::vector<weft_peer> peers;
    for (int rank = 0; rank < group_.size(); ++rank)
      if (!is_picked_[rank]) peers.push_back(group_.peers()[rank]);
    return Group::of(std::move(peers), group_.session());
  }

private:
  explicit Selection(const Group &group) : group_(group), is_picked_(group.size()) {}

  void pick(int rank, const char *array, std::size_t index) {
    require_rank(rank, group_.size(), array, index);
    if (is_picked_[rank]) fail(MPI_ERR_RANK, "{}[{}] repeats rank {}", array, index, rank);
    is_picked_[rank] = true;
    peers_.push_back(group_.peers()[rank]);
  }

  const Group &group_;
  std::vector<bool> is_picked_;
  std::vector<weft_peer> peers_;
};

} // namespace

int group_compare(Group &group1, Group &group2) {
  if (&group1 == &group2) return MPI_IDENT;
  if (group1.size() != group2.size()) return MPI_UNEQUAL;
  if (std::equal(group1.peers().begin(), group1.peers().end(), group2.peers().begin()))
    return MPI_IDENT;
  return sifted(group1, Membership::outside, group2).empty() ? MPI_SIMILAR : MPI_UNEQUAL;
}

void group_translate_ranks(Group &group1, std::span<const int> ranks1, Group &group2,
                           std::span<int> ranks2) {
  for (std::size_t i = 0; i < ranks1.size(); ++i) {
    const int rank = ranks1[i];
    if (rank != MPI_PROC_NULL) require_rank(rank, group1.size(), "ranks1", i);
    ranks2[i] = rank == MPI_PROC_NULL ? rank : group2.rank_of(group1.peers()[rank]);
  }
}

Ref<Group> group_union(Group &group1, Group &group2) {
  const auto first = group1.peers();
  return Group::of(sifted(group2, Membership::outside, group1, {first.begin(), first.end()}),
                   (first.empty() ? group2 : group1).session());
}

Ref<Group> group_intersection(Group &group1, Group &group2) {
  return Group::of(sifted(group1, Membership::inside, group2), group1.session());
}

Ref<Group> group_difference(Group &group1, Group &group2) {
  return Group::of(sifted(group1, Membership::outside, group2), group1.session());
}

Ref<Group> group_incl(Group &group, std::span<const int> ranks) {
  return Selection(group, ranks).picked();
}

Ref<Group> group_excl(Group &group, std::span<const int> ranks) {
  return Selection(group, ranks).others();
}

Ref<Group> group_range_incl(Group &group, RankRanges ranges) {
  return Selection(group, ranges).picked();
}

Ref<Group> group_range_excl(Group &group, RankRanges ranges) {
  return Selection(group, ranges).others();
}

} // namespace weft::mpi
