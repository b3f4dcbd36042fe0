#include "framework/job/startup_warnings.hpp"

#include "framework/base/report/report.hpp"
#include "framework/job/cards.hpp"

#include <weft/peers.h>

namespace weft::job {
namespace {

constexpr const char *key = "warnings";

std::string delimited(const std::string &warning) { return '\0' + warning + '\0'; }

// The search stops at the nearest lower rank that has the warning, so all ranks together fetch each
// card at most once.
bool lower_rank_has(const std::string &warning) {
  const std::string entry = delimited(warning);
  for (weft_peer rank = weft_self() - 1; rank >= 0; --rank)
    if (cards::lookup(rank, key).find(entry) != std::string_view::npos) return true;
  return false;
}

} // namespace

StartupWarnings::StartupWarnings() { report::hold_warnings(); }

StartupWarnings::~StartupWarnings() { report::release_warnings(left_to_others_); }

void StartupWarnings::publish() {
  published_ = report::held_warnings();
  std::string entries;
  for (const std::string &warning : published_) entries += delimited(warning);
  if (!entries.empty()) weft_publish(key, entries.data(), entries.size());
}

void StartupWarnings::leave_to_lower_ranks() {
  for (const std::string &warning : published_)
    if (lower_rank_has(warning)) left_to_others_.push_back(warning);
}

} // namespace weft::job
