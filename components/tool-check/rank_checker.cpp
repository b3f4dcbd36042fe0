#include "rank_checker.hpp"

namespace weft::check {
namespace {

// Whether the call is one that no other rank notices: a receive, a probe, a wait or a test.
bool only_listens(const weft_call &call, const Procedure &procedure) {
  if (call.request_count != 0)
    return procedure.on_requests == Procedure::OnRequests::nothing && !procedure.is_on_partition;
  return call.receive.rank != WEFT_NO_RANK && call.send.rank == WEFT_NO_RANK;
}

} // namespace

void RankChecker::enter(const weft_call &call) {
  if (!first_thread_) first_thread_ = pthread_self();
  if (!is_threaded_ && !pthread_equal(*first_thread_, pthread_self())) {
    is_threaded_ = true;
    log_.add(Threaded{});
  }
  if (is_enabled(Check::message_race)) wildcard_pause_.before(call);
  const bool frees_communicator =
      call.freed.handle != 0 && call.window == 0 && call.context != nullptr;
  if (frees_communicator) {
    describer_.forget(call.context->id);
    races_.conclude(call.context->id);
  }
  if (call.send.data.type == nullptr && call.receive.data.type == nullptr) return;
  if (procedure_named(call.name).is_persistent) return;
  const BufferUses uses = buffers_of(call);
  if (uses.empty()) return;
  const CallId id = log_.id_of(call);
  buffers_.check(uses, id);
  windows_.note_buffers(uses, id);
  if (uses.size() == 2 && uses[0].memory.overlaps(uses[1].memory))
    log_.report(Check::overlapping_buffers, "a call sends from the memory that it receives into",
                id, id);
}

void RankChecker::collective(const weft_call &call, const weft_collective &collective) {
  const CollectiveCall &described = collectives_[&call] = describer_.describe(call, collective);
  if ((collective.call->flags & WEFT_COLL_PERSISTENT) == 0)
    buffers_.check(described.uses, log_.id_of(call));
}

void RankChecker::count_objects(const weft_call &call, const Procedure &procedure) {
  if (call.made.handle != 0 && !procedure.returns_borrowed_object)
    objects_.emplace(call.made.handle, Object{call.made.kind, log_.id_of(call)});
  if (const auto freed = objects_.find(call.freed.handle); freed != objects_.end() && !call.failed)
    objects_.erase(freed);
}

void RankChecker::leave(const weft_call &call) {
  if (call.was_in_vain) return; // As most tests are.
  const Procedure &procedure = procedure_named(call.name);
  std::optional<CollectiveCall> collective;
  if (auto described = collectives_.extract(&call)) collective = std::move(described.mapped());
  count_objects(call, procedure);
  if (!only_listens(call, procedure)) races_.note_visible_call();
  const PendingBuffers::Id access = windows_.leave(call, procedure);
  if (collective && collective->event && call.new_request == 0)
    windows_.note_collective(collective->event->id);
  transfers_.leave(call, procedure, std::move(collective), access);
  log_.keep_pace();
}

void RankChecker::finish() {
  transfers_.finish();
  races_.finish();
  for (const auto &[handle, object] : std::exchange(objects_, {}))
    log_.report(Check::leak,
                std::string(object.kind[0] == 'o' ? "an " : "a ") + object.kind + " is never freed",
                object.made_by, object.made_by);
  log_.finish();
}

weft_remark RankChecker::remark(const weft_transfer &awaited) const {
  const bool listens = awaited.kind == WEFT_RECEIVE || awaited.kind == WEFT_PROBE;
  if (!listens || awaited.rank == WEFT_ANY_SOURCE) return {};
  const std::optional<CallId> wildcard = races_.wildcard_that_took(
      {awaited.context->id, awaited.context->peers[awaited.rank], awaited.tag});
  if (!wildcard) return {};
  return {"may have given that message to a receive or probe from any source",
          log_.caller_of(*wildcard)};
}

} // namespace weft::check
