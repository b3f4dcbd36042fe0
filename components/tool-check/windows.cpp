#include "windows.hpp"

#include "collectives.hpp"

namespace weft::check {
namespace {

constexpr std::size_t most_ranges = 64, most_buffers = 4096;

// Identifies the epoch that a collective call begins. The top bit tells it from a fence's number.
std::uint64_t epoch_after(std::uint64_t context, std::uint64_t number) {
  return (context * 0x9e37'79b9'7f4a'7c15 + number) | (1ULL << 63U);
}

std::span<const Footprint::Range> first_ranges_of(const Footprint &memory) {
  return std::span(memory.ranges()).first(std::min(memory.ranges().size(), most_ranges));
}

} // namespace

void Windows::note_collective(const CollectiveId &id) {
  collective_epoch_ = epoch_after(id.context, id.number + 1);
  // A program that synchronises its ranks in this way does not count on a fence's epoch.
  for (auto &[handle, window] : windows_) window.opening_fence.reset();
}

// Zero if no access of another rank's is sure to be concurrent.
std::uint64_t Windows::epoch_of(const Window &window) const {
  if (window.is_started || !is_enabled(Check::conflicting_access)) return 0;
  return window.is_between_fences ? window.fences : shares_memory_ ? 0 : collective_epoch_;
}

void Windows::note_buffers(const BufferUses &uses, CallId call) {
  for (const auto &[handle, window] : windows_)
    for (const auto &[memory, is_written] : uses) {
      const auto [first, last] = window.memory;
      if (epoch_of(window) == 0 || memory.bounds().start < first || memory.bounds().end > last)
        continue;
      for (const auto &[start, end] : first_ranges_of(memory))
        log_.add(Access{window.context, epoch_of(window), weft_self(),
                        is_written ? AccessKind::put : AccessKind::get, start - first, end - start,
                        call});
    }
}

PendingBuffers::Id Windows::access(const weft_call &call, AccessKind kind, Window &window) {
  if (call.target.type == nullptr) return 0;
  const CallId id = log_.id_of(call);
  Target &target = window.targets[call.target_rank];
  const weft_peer peer = call.context->peers[call.target_rank];
  const std::uint64_t epoch = epoch_of(window);
  const Footprint memory(call.target.buffer);
  target.last_call = id;
  window.was_accessed |= call.new_request == 0;
  const Amount own = amount_of(kind == AccessKind::get ? call.receive.data : call.send.data, log_);
  if (const Amount theirs = amount_of(call.target, log_);
      kind != AccessKind::accumulate && own.size == theirs.size && own.size != 0 &&
      !own.has_same_types(theirs))
    log_.report(Check::type_mismatch, "the origin and the target of an access have different types",
                id, id);
  for (const auto &[start, end] : first_ranges_of(memory)) {
    const Access access{call.context->id, epoch, peer, kind, start, end - start, id};
    if (epoch != 0 && !weft_peer_is_guest(peer)) log_.add(access);
    if (const auto other = target.accesses.add(access, weft_self(), [](auto) { return true; }))
      log_.report(Check::conflicting_access,
                  "two accesses of one rank to the same bytes of a window may happen in any order",
                  other->call, id);
  }
  window.has_fetched |= call.receive.data.type != nullptr;
  if (target.buffers.size() == most_buffers) return 0;
  return target.buffers.emplace_back(buffers_.add(buffers_of(call), id));
}

// Two fences with an access between them make an epoch, in which the window must not be locked.
// Only a window's first fence is held to that. A later one may be there just to end an epoch, and
// all libraries let a program go on with locks after it.
void Windows::check_nesting(const weft_call &call, const Procedure &procedure, Window &window) {
  if (procedure.sync == Procedure::Sync::lock && window.opening_fence)
    window.lock_after_fence = log_.id_of(call);
  if (procedure.sync != Procedure::Sync::fence) return;
  if (const auto lock = std::exchange(window.lock_after_fence, {});
      lock && window.opening_fence && window.was_accessed && !call.ends_no_epoch)
    log_.report(Check::nested_epoch, "a window is locked within the epoch that a fence has begun",
                *window.opening_fence, *lock);
  window.opening_fence.reset();
  window.was_accessed = false;
  if (window.fences == 0 && !call.begins_no_epoch) window.opening_fence = log_.id_of(call);
}

Windows::Targets Windows::take_targets(const weft_call &call, const Procedure &procedure,
                                       Window &window) {
  if (procedure.syncs_all_targets) return std::exchange(window.targets, {});
  Targets taken;
  taken.insert(window.targets.extract(call.target_rank));
  return taken;
}

void Windows::synchronise(const weft_call &call, const Procedure &procedure, Window &window) {
  using enum Procedure::Sync;
  if (call.freed.handle != 0 && !window.targets.empty())
    log_.report(Check::unfinished_epoch, "a window is freed before an access to it is complete",
                window.targets.begin()->second.last_call, log_.id_of(call));
  if (procedure.sync != flush) window.is_between_fences = procedure.sync == fence;
  if (procedure.sync == lock || procedure.sync == start) {
    window.is_started = procedure.sync == start;
    if (call.is_exclusive || procedure.sync == start) collective_epoch_ = 0;
    return;
  }
  const Targets targets = take_targets(call, procedure, window);
  for (const auto &[rank, target] : targets)
    for (const PendingBuffers::Id id : target.buffers) buffers_.complete(id, log_.id_of(call));
  // A flush of nothing is how a rank polls its own window for news.
  if (procedure.sync == flush && targets.empty()) collective_epoch_ = 0;
  if (std::exchange(window.has_fetched, !window.targets.empty() && window.has_fetched))
    collective_epoch_ = 0;
  if (procedure.sync == unlock) window.is_started = false;
  if (procedure.sync == fence) collective_epoch_ = epoch_after(call.context->id, ++window.fences);
}

void Windows::forget_accesses(const weft_call &call, const Procedure &procedure, Window &window) {
  for (const auto &[rank, target] : take_targets(call, procedure, window))
    for (const PendingBuffers::Id id : target.buffers) buffers_.forget(id);
}

PendingBuffers::Id Windows::leave(const weft_call &call, const Procedure &procedure) {
  // A synchronisation that returns an access's error may have completed any of the others.
  if (call.failed && procedure.sync != Procedure::Sync::none && windows_.contains(call.window))
    forget_accesses(call, procedure, windows_.at(call.window));
  if (call.window == 0 || call.failed ||
      (!procedure.access && procedure.sync == Procedure::Sync::none)) {
    collective_epoch_ = 0;
    shares_memory_ |= procedure.shares_memory;
    // A request may have completed a get, after which its bytes may be written.
    for (auto &[handle, window] : windows_)
      if (call.completion_count != 0 && window.has_fetched)
        for (auto &[rank, target] : window.targets) target.accesses = {};
    if (call.made.handle != 0 && call.made.handle == call.window) {
      const auto start = reinterpret_cast<std::uintptr_t>(call.window_memory.base);
      windows_[call.window] = {call.context->id, {start, start + call.window_memory.count}};
      collective_epoch_ = epoch_after(call.context->id, 0);
    }
    return 0;
  }
  Window &window = windows_[call.window];
  if (procedure.access) return access(call, *procedure.access, window);
  check_nesting(call, procedure, window);
  synchronise(call, procedure, window);
  if (call.freed.handle != 0) windows_.erase(call.window);
  return 0;
}

} // namespace weft::check
