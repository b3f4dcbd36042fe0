// The coll components, and a team's stack of them.
#pragma once

#include "framework/teams/changes.hpp"

#include <weft/coll.h>

#include <cstdint>
#include <span>
#include <vector>

namespace weft {

// The object behind every weft_team. Components join the team at its first call.
class StackedTeam : public weft_team {
public:
  explicit StackedTeam(weft_context &whole, weft_team *side = nullptr);
  // A subset of the context's ranks, which must include this process's.
  StackedTeam(weft_context &whole, std::vector<std::int32_t> ranks);
  ~StackedTeam();
  StackedTeam(const StackedTeam &) = delete;
  StackedTeam &operator=(const StackedTeam &) = delete;

  weft_result start(weft_coll_call &call) {
    if (layers_.empty()) [[unlikely]]
      build_stack();
    const int top = call.depth;
    if (top == 0 && changes_ != nullptr) changes::count(call, *changes_);
    call.result = WEFT_OK;
    for (const Layer &layer : layers_) {
      if (layer.depth_below <= top) continue;
      call.depth = layer.depth_below;
      const weft_result result = layer.start(&call, layer.state);
      if (result == WEFT_PENDING) return result;
      if (result != WEFT_DECLINED) return call.result = result;
    }
    return call.result = refuse();
  }

  // The context has been poisoned, so later calls end at once with its fate.
  void poison();

  // As weft_coll::forget, for every component.
  void forget(std::int32_t tag) {
    for (const Layer &layer : layers_)
      if (layer.forget != nullptr) layer.forget(layer.state, tag);
  }

  const void *prefetch_hint = nullptr; // See weft_team_prefetch_hint().

private:
  struct Layer {
    decltype(weft_coll::start) start;
    decltype(weft_coll::leave) leave;
    void *state;
    int depth_below; // Counts every open component, so a depth means the same on all teams.
    decltype(weft_coll::forget) forget = nullptr;
  };

  void build_stack();
  static weft_result refuse();

  std::vector<std::int32_t> ranks_;
  std::vector<Layer> layers_;
  changes::CallCounter *changes_ = nullptr;
};

} // namespace weft
