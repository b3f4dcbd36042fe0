// A launcher's view of a job's ranks on this host.
#pragma once

#include "tools/status_client/deadlock.hpp"

#include <set>

namespace weft::status {

class JobWatch {
public:
  static constexpr std::chrono::seconds look_interval{2};

  // Watches only these ranks, unless there are none.
  explicit JobWatch(std::string_view job_name, std::set<int> ranks = {});

  // Asks the first rank, and the others only if that one is stuck. Otherwise returns nothing.
  std::vector<Reply> ask_if_stuck();

  // For a job that is all on this host. Returns a description of a deadlock, once, and otherwise an
  // empty text. The job is deadlocked if two calls in a row find every rank in the same wait, with
  // nothing in flight and nothing done in between.
  std::string look();

  // What every rank is doing, with any near misses, as lines.
  std::string report() const;

private:
  std::vector<RankAddress> find_ranks() const;

  std::string key_;
  std::set<int> ranks_;
  std::vector<RankAddress> contacts_;
  std::optional<Stall> last_stall_;
  bool told_ = false;
};

} // namespace weft::status
