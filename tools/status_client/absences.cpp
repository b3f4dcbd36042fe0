#include "tools/status_client/absences.hpp"

#include <fmt/core.h>

#include <map>

namespace weft::status {
namespace {

// Whether a rank that waits on `own` may be taking part in the collective on `wanted`. A leader
// that waits for another group's leader is in a collective of its own group.
bool may_serve(const ContextInfo &own, const ContextInfo &wanted) {
  if (own.purpose != Purpose::collective) return own.purpose == Purpose::leaders;
  return !own.has_communicator() || !wanted.has_communicator() || own.is_same_as(wanted);
}

bool may_take_part(const Snapshot &rank, const ContextInfo &collective) {
  for (const WaitInfo &wait : rank.waits_or_test()) {
    if (wait.needs.left_out() != 0) return true;
    for (const Need &need : wait.needs.shown())
      if (may_serve(need.context, collective)) return true;
  }
  return rank.waits.left_out() != 0;
}

std::string absence(const Snapshot &absent, const Snapshot &waiting, const WaitInfo &wait) {
  const std::span<const WaitInfo> instead = absent.waits_or_test();
  return fmt::format("rank {} is not in the collective that rank {} waits for in {}: it is {}",
                     absent.rank, waiting.rank, wait.call.view(),
                     instead.empty() ? "computing" : fmt::format("in {}", instead[0].call.view()));
}

} // namespace

std::vector<std::string> absences(std::span<const Snapshot> ranks) {
  // Snapshots are not taken at the same instant, so a short wait proves nothing.
  constexpr std::int64_t long_ns = 500'000'000;
  std::map<weft_peer, const Snapshot *> unreported;
  for (const Snapshot &rank : ranks) unreported[rank.rank] = &rank;

  std::vector<std::string> sentences;
  for (const Snapshot &rank : ranks)
    for (const WaitInfo &wait : rank.waits_or_test())
      for (const Need &need : wait.needs.shown()) {
        const auto peer = unreported.find(need.peer);
        if (need.context.purpose != Purpose::collective || wait.duration_ns < long_ns ||
            peer == unreported.end() || may_take_part(*peer->second, need.context))
          continue;
        sentences.push_back(absence(*peer->second, rank, wait));
        unreported.erase(peer);
      }
  return sentences;
}

} // namespace weft::status
