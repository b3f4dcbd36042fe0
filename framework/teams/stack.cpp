#include "framework/teams/stack.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/failures/failures.hpp"
#include "framework/job/compatibility.hpp"
#include "framework/job/guests.hpp"

#include <weft/report.h>

#include <algorithm>

namespace weft {
namespace {

bool spans_jobs(const weft_team &team) {
  if (!job::guests::any()) return false;
  for (int rank = 0; rank < team.size; ++rank)
    if (weft_peer_is_guest(weft_team_peer(&team, rank))) return true;
  return team.own_side != nullptr && spans_jobs(*team.own_side);
}

weft_result join(const loader::Component &component, weft_team &team, void **state) {
  if (job::compatibility::depends_on_placement(component) && spans_jobs(team))
    return weft_because(WEFT_DECLINED, "it spans jobs");
  const auto interface = component.interface<weft_coll>();
  if (weft_tolerates_failures() && !interface.tolerates_failures) {
    weft_warn("the coll component %s cannot tolerate failures, so this job does without it",
              component.name.c_str());
    return weft_because(WEFT_DECLINED, "it cannot tolerate failures");
  }
  return interface.join != nullptr ? interface.join(&team, state) : WEFT_OK;
}

} // namespace

StackedTeam::StackedTeam(weft_context &whole, weft_team *side)
    : weft_team{&whole, nullptr, whole.rank, whole.size, side} {}

StackedTeam::StackedTeam(weft_context &whole, std::vector<std::int32_t> ranks)
    : StackedTeam(whole) {
  ranks_ = std::move(ranks);
  context_ranks = ranks_.data();
  size = static_cast<std::int32_t>(ranks_.size());
  rank = static_cast<std::int32_t>(std::find(ranks_.begin(), ranks_.end(), rank) - ranks_.begin());
}

StackedTeam::~StackedTeam() {
  if (changes_ != nullptr) changes::leave(changes_);
  for (const Layer &layer : layers_)
    if (layer.leave != nullptr) layer.leave(layer.state);
}

void StackedTeam::build_stack() {
  const std::vector<const loader::Component *> components = loader::in_use("coll");
  layers_.reserve(components.size());
  if (changes_ == nullptr && ranks_.empty() && own_side == nullptr && size > 1)
    changes_ = changes::join(*this);
  int depth = 0;
  for (const loader::Component *component : components) {
    ++depth;
    const auto interface = component->interface<weft_coll>();
    void *state = nullptr;
    const bool joins = join(*component, *this, &state) == WEFT_OK;
    if (joins)
      layers_.push_back({interface.start, interface.leave, state, depth, interface.forget});
    if (rank == 0)
      weft_log("coll", 1, "%s %s a team of %d%s%s", component->name.c_str(),
               joins ? "serves" : "declines", size, joins ? "" : ": ",
               joins ? "" : weft_last_error());
  }
}

void StackedTeam::poison() {
  const auto fail = [](weft_coll_call *call, void *) {
    return weft_context_fate(call->team->context);
  };
  layers_.insert(layers_.begin(), {fail, nullptr, nullptr, INT32_MAX});
}

weft_result StackedTeam::refuse() {
  return weft_because(WEFT_FAILED, "no coll component takes this call; see weft_info coll");
}

} // namespace weft

using weft::StackedTeam;

weft_team *weft_team_select(const weft_team *whole, const int32_t *ranks, int32_t size) {
  std::vector<std::int32_t> context_ranks(ranks, ranks + size);
  for (std::int32_t &rank : context_ranks) rank = weft_team_context_rank(whole, rank);
  return new StackedTeam(*whole->context, std::move(context_ranks));
}

void weft_team_free(weft_team *team) { delete static_cast<StackedTeam *>(team); }

const void **weft_team_prefetch_hint(weft_team *team) {
  return &static_cast<StackedTeam *>(team)->prefetch_hint;
}

weft_result weft_coll_start(weft_coll_call *call) {
  // An inner call would pass on what the outer one has computed from missing data.
  if (weft::failures::have_occurred && weft_context_fate(call->team->context) != WEFT_OK)
    return call->result = weft_context_fate(call->team->context);
  return static_cast<StackedTeam *>(call->team)->start(*call);
}
