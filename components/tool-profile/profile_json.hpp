// The text of profile.json, whose fields docs/profiling.md lists. The page is drawn from the same.
#pragma once

#include "trace_file.hpp"
#include "verdict.hpp"

#include <ctime>

namespace weft::profile {

struct JobFacts {
  std::string program;
  std::time_t start_time;
  const char *state; // "complete", "running" or "ended_early".
};

// `trace` may be null.
std::string profile_json(const JobFacts &job, const Profile &profile, const Verdict &verdict,
                         const TraceFile *trace);

// In quotes. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);

// "solver.c:88" or, without debugging information, "solve".
inline std::string_view place_of(const SiteProfile &site) {
  return std::string_view(site.where).substr(site.where.find(' ') + 1);
}

} // namespace weft::profile
