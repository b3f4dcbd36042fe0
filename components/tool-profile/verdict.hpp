// Says why a job is slow. Each finding has a rule with thresholds, which docs/profiling.md lists; a
// job that meets none gets no advice.
#pragma once

#include "profile.hpp"

namespace weft::profile {

struct Finding {
  const char *cause; // "straggler"
  double share;      // Of all ranks' time, that it costs.
  weft_peer rank = anyone;
  const SiteProfile *site = nullptr;
  std::string text, evidence, advice;
  std::string parameter; // A line for the parameter file, if one would help.
};

struct Verdict {
  explicit Verdict(const Profile &profile);

  std::string summary;           // MPI's share of the time.
  std::string main_cause;        // The text of the first finding, or else what stands out most.
  std::vector<Finding> findings; // The costliest first.
};

} // namespace weft::profile
