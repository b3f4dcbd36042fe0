// Collective algorithms as coroutines. One serves blocking, nonblocking and persistent calls alike:
//
//   Task barrier(Team team) {
//     for (int distance = 1; distance < team.size(); distance *= 2)
//       co_await all(team.send({}, team.ahead(distance)), team.receive({}, team.behind(distance)));
//   }
//
//   weft_result start(weft_coll_call *call, void *) {
//     if (call->kind != WEFT_COLL_BARRIER) return WEFT_DECLINED;
//     return serve(*call, barrier(Team(*call)));
//   }
#pragma once

#include <weft/steps.hpp>

#include <bit>
#include <vector>

namespace weft {

using Call = weft_coll_call;

// A team as one call sees it: all that is done through it carries that call's tag.
class Team {
public:
  // For the component that serves `call`. Its collectives go to the rest of the stack.
  explicit Team(Call &call)
      : team_(call.team), outcome_(&call.result), tag_(call.tag), depth_(call.depth),
        // The parts of calls that overlap do not start in the same order everywhere.
        flags_((call.flags & WEFT_COLL_BLOCKING) != 0 ? call.flags : 0),
        reduces_(call.reduction != nullptr) {}
  Team(weft_team &team, int tag) : team_(&team), tag_(tag) {}

  int rank() const { return team_->rank; }
  int size() const { return team_->size; }
  weft_peer peer(int rank) const { return weft_team_peer(team_, rank); }

  // Round the ring of ranks, by at most its size.
  int ahead(int distance) const { return wrapped(rank() + distance); }
  int behind(int distance) const { return wrapped(rank() + size() - distance); }

  int distance_from(int root) const { return wrapped(rank() + size() - root); }

  // In the binomial tree from `root`, a rank's parent is this far behind it, and its children are
  // ahead of it by each smaller power of two that does not lead round to the root.
  int binomial_reach(int root) const {
    const int place = distance_from(root);
    return place != 0 ? place & -place
                      : static_cast<int>(std::bit_ceil(static_cast<unsigned>(size())));
  }

  // The same call, on a team from weft_team_select().
  Team on(weft_team &part) const {
    Team team = *this;
    team.team_ = &part;
    return team;
  }
  // The same call on this side of a team of two, with the whole stack to serve it.
  Team own_side() const {
    Team team = on(*team_->own_side);
    team.depth_ = 0;
    return team;
  }
  // For a caller that sees to it that all members start these collectives in one order.
  Team ordered() const {
    Team team = *this;
    team.flags_ |= WEFT_COLL_ORDERED;
    return team;
  }

  Message send(const Buffer &buffer, int to) const { return message(buffer, to, WEFT_SEND); }
  Message receive(const Buffer &buffer, int from) const {
    return message(buffer, from, WEFT_RECEIVE);
  }

  // A rank's message to itself.
  void keep(const Buffer &to, const Buffer &from) const {
    if (size_of(from) > size_of(to)) report(WEFT_TRUNCATED);
    copy(to, from);
  }
  void report(weft_result result) const {
    if (outcome_ != nullptr) *outcome_ = result;
  }

  // The operation that `call` describes, on this team.
  Collective perform(Call call) const {
    call.struct_size = sizeof call;
    call.team = team_;
    call.flags = flags_;
    call.tag = tag_;
    call.depth = depth_;
    return {call, outcome_};
  }

  // Where a rank sends or receives blocks, the argument is the first of them.
  Collective barrier() const { return perform({.kind = WEFT_COLL_BARRIER}); }
  Collective bcast(const Buffer &data, int root) const {
    return perform({.kind = WEFT_COLL_BCAST, .root = root, .send = {data}, .receive = {data}});
  }
  Collective gather(const Buffer &from, const Buffer &to, int root) const {
    return perform({.kind = WEFT_COLL_GATHER, .root = root, .send = {from}, .receive = {to}});
  }
  Collective scatter(const Buffer &from, const Buffer &to, int root) const {
    return perform({.kind = WEFT_COLL_SCATTER, .root = root, .send = {from}, .receive = {to}});
  }
  Collective allgather(const Buffer &from, const Buffer &to) const {
    return perform({.kind = WEFT_COLL_ALLGATHER, .send = {from}, .receive = {to}});
  }
  Collective allgatherv(const Buffer &from, const Buffer *to) const {
    return perform({.kind = WEFT_COLL_ALLGATHERV, .send = {from}, .receive = {.each = to}});
  }
  Collective alltoall(const Buffer &from, const Buffer &to) const {
    return perform({.kind = WEFT_COLL_ALLTOALL, .send = {from}, .receive = {to}});
  }
  Collective alltoallv(const Buffer *from, const Buffer *to) const {
    return perform({.kind = WEFT_COLL_ALLTOALLV, .send = {.each = from}, .receive = {.each = to}});
  }
  Collective reduce(const Buffer &from, const Buffer &to, const weft_reduction &reduction,
                    int root) const {
    return perform({.kind = WEFT_COLL_REDUCE,
                    .root = root,
                    .send = {from},
                    .receive = {to},
                    .reduction = &reduction});
  }
  Collective allreduce(const Buffer &from, const Buffer &to,
                       const weft_reduction &reduction) const {
    return perform(
        {.kind = WEFT_COLL_ALLREDUCE, .send = {from}, .receive = {to}, .reduction = &reduction});
  }

private:
  int wrapped(int rank) const { return rank >= size() ? rank - size() : rank; }
  Message message(const Buffer &buffer, int rank, weft_transfer_kind kind) const {
    // The missing part of a short operand would be whatever the scratch memory held.
    const bool must_fill = reduces_ && kind == WEFT_RECEIVE;
    const int other = weft_team_context_rank(team_, rank);
    return {buffer, team_->context, other, tag_, kind, outcome_, must_fill};
  }

  weft_team *team_;
  weft_result *outcome_ = nullptr;
  int tag_;
  int depth_ = 0;
  unsigned flags_ = 0;
  bool reduces_ = false;
};

namespace detail {

inline weft_result conclude(Call &call, const Task &task) {
  try {
    task.rethrow();
  } catch (const std::bad_alloc &) {
    call.result = weft_because(WEFT_FAILED, "out of memory for the collective's temporaries");
  } catch (const std::exception &error) {
    call.result = weft_because(WEFT_FAILED, "%s", error.what());
  }
  return call.result;
}

inline Task reclaim_task(const Call &call) {
  return Task(Task::Handle::from_address(call.component_state));
}

} // namespace detail

// Makes `task` the work of `call`. A component's `start` returns what this does.
inline weft_result serve(Call &call, Task task) {
  if (task.done()) return detail::conclude(call, task);
  task.when_done(
      [](void *ended) {
        Call &call = *static_cast<Call *>(ended);
        detail::conclude(call, detail::reclaim_task(call));
        call.done(&call);
      },
      &call);
  call.needs = [](const Call *call, weft_need_visitor visit, void *context) {
    Task task = detail::reclaim_task(*call);
    task.list_needs(visit, context);
    task.release();
  };
  call.component_state = task.release().address();
  return WEFT_PENDING;
}

// What every member says, by rank. Blocks.
template <class T> std::vector<T> gather_from_all(const Team &team, const T &own) {
  std::vector<T> all(team.size());
  wait_for([](Team members, Buffer from, Buffer to) -> Task {
    co_await members.allgather(from, to);
  }(team, bytes_of(own), bytes_of(all.front())));
  return all;
}

} // namespace weft
