// Collectives through shared memory, for teams within one host that make many calls.
#include "algorithms.hpp"

#include "../common/turns.hpp"

#include <weft/component.h>
#include <weft/endpoint.h>
#include <weft/params.hpp>
#include <weft/report.h>
#include <weft/tool.h>

#include <map>

namespace weft::sm {
namespace {

const Param<std::int64_t> warm_up_calls{
    "warm_up_calls",
    16,
    "Calls that a team makes with messages before it gets shared memory.",
    {.unanimous = true}};
const Param<std::int64_t> warm_up_starts{
    "warm_up_starts",
    1000,
    "Starts that a persistent collective makes with messages before it gets shared memory of its "
    "own, which takes as long to set up as hundreds of short starts.",
    {.unanimous = true}};
const Param<std::int64_t> team_limit{"team_limit", 32,
                                     "Most teams for which a process holds shared memory at once, "
                                     "and likewise most persistent collectives."};

std::int64_t teams_with_memory = 0, plans_with_memory = 0;

// A team counts once against the limit, whether it has one set of buffers or two.
class Quota {
public:
  explicit Quota(std::int64_t &holders) : holders_(holders) {}

  // Returns whether the limit allows another set. Call `give_back` later in either case.
  bool take() { return sets_++ > 0 || ++holders_ <= *team_limit; }
  void give_back() { holders_ -= --sets_ == 0 ? 1 : 0; }

private:
  std::int64_t &holders_;
  int sets_ = 0;
};

// Whether the buffers may be set up in this call, which makes every rank wait for all the others.
// Most calls do that anyway, and a persistent collective has no other call in which to do it.
bool may_synchronise(const Call &call) {
  const bool is_scan = call.kind == WEFT_COLL_SCAN || call.kind == WEFT_COLL_EXSCAN;
  return (!has_root(call) && !is_scan) || (call.flags & WEFT_COLL_PERSISTENT) != 0;
}

// A team's blocking calls, its nonblocking ones, or the starts of one persistent collective. All
// ranks count the same calls, so all set up the buffers in the same call. From then on calls take
// turns, in the order in which they were started.
class CallSequence {
public:
  CallSequence(Quota &quota, std::int64_t warm_up) : quota_(quota), warm_up_left_(warm_up) {}
  ~CallSequence() {
    if (!buffers_) return;
    buffers_->compare_last_fingerprint();
    quota_.give_back();
  }
  CallSequence(const CallSequence &) = delete;
  CallSequence &operator=(const CallSequence &) = delete;

  weft_result start(Call &call) {
    const Algorithm algorithm = choose_algorithm(call);
    if (algorithm == nullptr) return WEFT_DECLINED;
    if (buffers_ && turns_.idle()) [[likely]]
      return start_at_once(call, algorithm);
    if (!warm_ && (--warm_up_left_ >= 0 || !may_synchronise(call))) return WEFT_DECLINED;
    return serve(call, in_turn(call, algorithm));
  }

private:
  void begin(const Call &call, Algorithm algorithm) {
    if (tool_listens_) [[unlikely]]
      tool_listens_ = weft_tell_algorithm(&call, "sm", name_of(algorithm));
    buffers_->begin(call);
  }

  // A run of calls with the same algorithm is logged once.
  void log_choice(const Team &team, Algorithm algorithm) {
    if (std::exchange(logged_, algorithm) != algorithm && team.rank() == 0) [[unlikely]]
      weft_log("coll", 2, "sm: %s in a team of %d", name_of(algorithm), team.size());
  }

  weft_result start_at_once(Call &call, Algorithm algorithm) try {
    // No other call starts during a blocking one, so it needs no turn. The same holds for the
    // starts of a persistent one.
    const bool runs_alone = (call.flags & (WEFT_COLL_BLOCKING | WEFT_COLL_PERSISTENT)) != 0;
    if (!runs_alone) log_choice(Team(call), algorithm);
    begin(call, algorithm);
    Task task = algorithm(*buffers_, call);
    if (!task.done() && !runs_alone) task = keep_turn_for(std::move(task));
    return serve(call, std::move(task));
  } catch (const std::exception &) {
    return fail_with_current(call);
  }

  // Others may be waiting for a call that has begun, so it can no longer fail.
  Task keep_turn_for(Task begun) try {
    return await_in_turn(std::move(begun));
  } catch (const std::bad_alloc &) {
    weft_fatal("rank %d is out of memory in a collective", weft_peer_rank(weft_self()));
  }
  Task await_in_turn(Task begun) {
    Turn turn(turns_);
    co_await turn;
    co_await begun;
  }

  [[gnu::noinline]] Task in_turn(Call &call, Algorithm algorithm) {
    const Team team(call);
    Turn turn(turns_);
    co_await turn;
    require_unpoisoned(team.context());
    if (!std::exchange(warm_, true)) {
      const bool willing = quota_.take() && weft_may_share_memory(team.peer(team.ahead(1)));
      co_await set_up_buffers(team, ring_bytes(), willing, buffers_);
      if (buffers_)
        buffers_->allow_spinning((call.flags & (WEFT_COLL_BLOCKING | WEFT_COLL_PERSISTENT)) != 0);
      else
        quota_.give_back();
      if (buffers_ && (call.flags & WEFT_COLL_BLOCKING) != 0)
        buffers_->announce_slots(weft_team_prefetch_hint(call.team));
    }
    if (!buffers_) {
      co_await team.perform(call);
      co_return;
    }
    log_choice(team, algorithm);
    begin(call, algorithm);
    co_await algorithm(*buffers_, call);
  }

  Quota &quota_;
  std::int64_t warm_up_left_;
  std::unique_ptr<TeamBuffers> buffers_;
  Turns turns_;
  Algorithm logged_ = nullptr;
  bool warm_ = false, tool_listens_ = true;
};

// A persistent collective. Ranks may start those in different orders, so each has buffers of its
// own.
struct Plan {
  Quota quota{plans_with_memory};
  CallSequence starts{quota, *warm_up_starts};
};

// Ranks need not agree on how the sequences interleave, and none waits for another.
struct Sequences {
  Quota quota{teams_with_memory};
  CallSequence blocking{quota, *warm_up_calls}, nonblocking{quota, *warm_up_calls};
  std::map<std::int32_t, Plan> plans; // By tag.
};

weft_result join(weft_team *team, void **state) {
  if (team->own_side != nullptr || team->size == 1)
    return weft_because(WEFT_DECLINED, "it is an intercommunicator, or has one rank");
  bool spans_hosts = false, spans_jobs = false;
  for (int rank = 0; rank < team->size; ++rank) {
    const weft_peer peer = weft_team_peer(team, rank);
    spans_hosts |= weft_peer_host(peer) != weft_peer_host(weft_self());
    spans_jobs |= weft_peer_is_guest(peer);
  }
  // Different jobs need not count hosts alike, so they leave it to the vote during set-up.
  if (spans_hosts && !spans_jobs) return weft_because(WEFT_DECLINED, "it spans hosts");
  // All ranks must decline alike, so all ask about rank 0. The other ranks have their say in the
  // vote during set-up.
  if (weft_peer_rules_out_shared_memory(weft_team_peer(team, 0)))
    return weft_because(WEFT_DECLINED, "the btl parameter rules out shared memory");
  *state = new Sequences;
  return WEFT_OK;
}

void leave(void *state) { delete static_cast<Sequences *>(state); }

[[gnu::noinline]] weft_result start_plan(Sequences &sequences, Call &call) {
  return sequences.plans[call.tag].starts.start(call);
}

weft_result start(Call *call, void *state) {
  auto &sequences = *static_cast<Sequences *>(state);
  if ((call->flags & WEFT_COLL_PERSISTENT) != 0) return start_plan(sequences, *call);
  if ((call->flags & WEFT_COLL_ORDERED) == 0) return WEFT_DECLINED;
  const bool is_blocking = (call->flags & WEFT_COLL_BLOCKING) != 0;
  return (is_blocking ? sequences.blocking : sequences.nonblocking).start(*call);
}

void forget(void *state, std::int32_t tag) { static_cast<Sequences *>(state)->plans.erase(tag); }

const weft_coll functions{.struct_size = sizeof(weft_coll),
                          .join = join,
                          .leave = leave,
                          .start = start,
                          .forget = forget,
                          .tolerates_failures = true};

} // namespace
} // namespace weft::sm

const weft_component *weft_component_v1() {
  static const weft_component component{.struct_size = sizeof component,
                                        .kind = "coll",
                                        .name = "sm",
                                        .version = PACKAGE_VERSION,
                                        .summary =
                                            "Collectives through shared memory, within one host",
                                        .priority = 50,
                                        .interface = &weft::sm::functions,
                                        .declare = weft::declare_all,
                                        .close = weft::sm::StepWait::stop_polling};
  return &component;
}
