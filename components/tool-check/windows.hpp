// Follows this rank's accesses to windows. It finds those of its own that conflict, and tells rank
// 0 of each that is sure to be concurrent with other ranks' accesses of the same epoch.
//
// Between two fences, all accesses are concurrent. Under shared locks, a message can order two
// accesses. They are sure to be concurrent only if neither rank has heard from any other since the
// same collective call. A rank that shares memory may hear from others unseen.
#pragma once

#include "access_set.hpp"
#include "pending_buffers.hpp"
#include "procedures.hpp"

namespace weft::check {

class Windows {
public:
  Windows(EventLog &log, PendingBuffers &buffers) : log_(log), buffers_(buffers) {}

  // A buffer that MPI uses may lie in a window, and that is an access too.
  void note_buffers(const BufferUses &uses, CallId call);
  // For every call that has returned. If it is an access, returns its pending buffers.
  PendingBuffers::Id leave(const weft_call &call, const Procedure &procedure);
  // A blocking collective has returned.
  void note_collective(const CollectiveId &id);

private:
  struct Target {
    AccessSet accesses;
    CallId last_call = 0;
    std::vector<PendingBuffers::Id> buffers;
  };
  using Targets = std::map<std::int32_t, Target>; // By rank.
  struct Window {
    std::uint64_t context = 0;
    Footprint::Range memory{}; // This rank's part.
    bool is_between_fences = false;
    std::uint64_t fences = 0;
    // The first fence, until the second comes, and a lock between the two.
    std::optional<CallId> opening_fence, lock_after_fence;
    // Since the last fence. An access with a request does not count, since only a lock allows it.
    bool was_accessed = false;
    bool is_started = false, has_fetched = false;
    Targets targets; // Those with accesses that are not complete.
  };

  // Removes and returns the targets that a call synchronises.
  static Targets take_targets(const weft_call &call, const Procedure &procedure, Window &window);

  std::uint64_t epoch_of(const Window &window) const;
  PendingBuffers::Id access(const weft_call &call, AccessKind kind, Window &window);
  void check_nesting(const weft_call &call, const Procedure &procedure, Window &window);
  void synchronise(const weft_call &call, const Procedure &procedure, Window &window);
  void forget_accesses(const weft_call &call, const Procedure &procedure, Window &window);

  EventLog &log_;
  PendingBuffers &buffers_;
  std::unordered_map<weft_object_id, Window> windows_;
  // The epoch of the last collective call, if this rank has heard from no other since; or zero.
  std::uint64_t collective_epoch_ = 0;
  bool shares_memory_ = false;
};

} // namespace weft::check
