// The binomial tree over a team's ranks, counted round the ring from the root.
#pragma once

#include <weft/coll.hpp>

#include <bit>

namespace weft {

// How far this rank is ahead of `root`.
inline int distance_from(const Team &team, int root) { return team.behind(root); }

// This rank's parent is this far behind it. Its children are ahead of it by each smaller power of
// two that does not lead round to the root.
inline int binomial_reach(const Team &team, int root) {
  const int place = distance_from(team, root);
  return place != 0 ? place & -place
                    : static_cast<int>(std::bit_ceil(static_cast<unsigned>(team.size())));
}

} // namespace weft
