// Finds out whom the ranks have really waited for.
//
// A rank knows only which peer it needs next, and that peer may be waiting too, as in the tree of a
// collective. But all ranks take their samples at the same instants. So for each instant this
// follows the chain of needs to its end, which is one of three:
//
//   a rank that computes, or moves the data of others   the wait is for that rank
//   a rank that moves the data which is needed          it is no wait, but transfer
//   a cycle                                             a message is in flight, so it is transfer;
//                                                       but if none of the calls has returned
//                                                       since, the ranks wait for each other
#pragma once

#include "snapshot.hpp"

#include <map>
#include <span>

namespace weft::profile {

// The ranks' slots, all of one width.
struct AlignedSlots {
  int level = 0;
  std::vector<std::vector<Slot>> of_rank;

  explicit AlignedSlots(std::span<const RankData> ranks);
};

// What has become of the samples in which one rank was idle at one site.
struct Outcomes {
  int samples = 0, in_transfer = 0, in_deadlock = 0;
  std::map<weft_peer, int> awaited; // Those not in transfer, by rank or `anyone`.
};

// By rank, and then by site.
std::vector<std::map<SiteId, Outcomes>> assign_blame(std::span<const RankData> ranks,
                                                     const AlignedSlots &slots);

} // namespace weft::profile
