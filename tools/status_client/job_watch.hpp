// A launcher's view of a job whose ranks are all on this host.
#pragma once

#include "tools/status_client/client.hpp"

namespace weft::status {

class JobWatch {
public:
  static constexpr std::chrono::seconds look_interval{2};

  explicit JobWatch(std::string_view job_name);

  // Returns a description of a deadlock, once, and otherwise an empty text. The job is deadlocked
  // if two calls in a row find every rank in the same wait, with nothing in flight and nothing done
  // in between. As long as the first rank is not stuck, no other is asked.
  std::string look();

  // What every rank is doing, with any near misses, as lines.
  std::string report() const;

private:
  std::vector<Snapshot> all_if_stuck();

  std::string key_;
  std::vector<RankAddress> contacts_;
  std::vector<Snapshot> last_look_;
  bool told_ = false;
};

} // namespace weft::status
