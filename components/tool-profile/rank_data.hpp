// What rank 0 holds of one rank. Copies share their contents, which never change.
#pragma once

#include "snapshot.hpp"

#include <memory>

namespace weft::profile {

struct RankData {
  std::shared_ptr<const Snapshot> latest; // Null until the rank has sent one.
  std::vector<std::shared_ptr<const std::vector<TraceRecord>>> trace;

  bool has_finished() const { return latest && latest->totals.is_final; }
};

} // namespace weft::profile
