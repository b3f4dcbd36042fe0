// Collective algorithms as coroutines over a team's messages. One coroutine serves blocking,
// nonblocking and persistent calls alike. The manual's writing-a-component.md has an example.
#pragma once

#include <weft/buffers.hpp>
#include <weft/failures.h>

#include <span>
#include <stdexcept>
#include <vector>

namespace weft {

using Call = weft_coll_call;

// A send or a receive that has not begun. Await it alone, in `all`, or in a Batch.
struct TeamMessage : weft_team_message {};

namespace detail {

// Awaits a weft_batch, whose slots a subclass provides.
class BatchStep : public Step, protected weft_batch {
public:
  void add(const TeamMessage &message) { weft_batch_add(this, &message); }
  bool await_ready() const { return pending == 0; }
  void await_resume() { used = 0; }
  void list_needs(weft_need_visitor visit, void *context) const override {
    weft_batch_needs(this, visit, context);
  }

protected:
  BatchStep() : weft_batch{nullptr, 0, 0, resume_if_awaited} {}
  ~BatchStep() = default;

private:
  static void resume_if_awaited(weft_batch *batch) {
    if (auto *step = static_cast<BatchStep *>(batch); step->is_awaited()) step->resume_waiter();
  }
};

} // namespace detail

// A fixed number of messages, which begin when they are awaited.
template <std::size_t Count> class [[nodiscard]] All final : public detail::BatchStep {
public:
  explicit All(const std::array<TeamMessage, Count> &messages) : messages_(messages) {}

  bool await_ready() {
    slots = slots_.data();
    for (const TeamMessage &message : messages_) add(message);
    return pending == 0;
  }

private:
  std::array<TeamMessage, Count> messages_;
  std::array<weft_batch_slot, Count> slots_;
};

// Begins the messages in order, and awaits them all.
template <class... Messages> auto all(const Messages &...messages) {
  return All<sizeof...(Messages)>({messages...});
}

inline All<1> operator co_await(const TeamMessage &message) { return all(message); }

// Messages that begin as they are added. Await the batch before it is destroyed, which empties it.
class Batch final : public detail::BatchStep {
public:
  explicit Batch(std::size_t capacity) : size_(capacity * sizeof(weft_batch_slot)) {
    slots = static_cast<weft_batch_slot *>(Pool::take(size_));
  }
  ~Batch() { Pool::give_back(slots, size_); }
  Batch(const Batch &) = delete;
  Batch &operator=(const Batch &) = delete;

private:
  std::size_t size_;
};

// Ends a task whose context has been poisoned. Throw it only while the task has nothing pending.
struct Poisoned : std::exception {
  explicit Poisoned(weft_result fate) : fate(fate) {}
  const char *what() const noexcept override {
    return fate == WEFT_REVOKED ? "the communicator has been revoked"
                                : "a process that takes part has failed";
  }
  weft_result fate;
};

inline void require_unpoisoned(const weft_context *context) {
  if (const weft_result fate = weft_context_fate(context); fate != WEFT_OK) throw Poisoned(fate);
}

// A collective that is part of a longer task. It starts when it is awaited. If the task has no
// call to report to, a poisoned context makes it throw, since the task would use the result.
class [[nodiscard]] Collective final : public Step {
public:
  Collective(const Call &call, weft_result *outcome) : call_(call), outcome_(outcome) {}

  bool await_ready() {
    call_.caller_state = this;
    call_.done = [](Call *call) { static_cast<Collective *>(call->caller_state)->resume_waiter(); };
    return weft_coll_start(&call_) != WEFT_PENDING;
  }
  void await_resume() const {
    if (call_.result == WEFT_OK) return;
    if (call_.result == WEFT_FAILED) throw std::runtime_error(weft_last_error());
    if (outcome_ != nullptr)
      *outcome_ = call_.result;
    else
      require_unpoisoned(call_.team->context);
  }
  void list_needs(weft_need_visitor visit, void *context) const override {
    call_.needs(&call_, visit, context);
  }

private:
  Call call_;
  weft_result *outcome_;
};

// A team as one call sees it: all that is done through it carries that call's tag.
class Team {
public:
  // For the component that serves `call`. Its collectives go to the rest of the stack.
  explicit Team(Call &call)
      : team_(call.team), outcome_(&call.result), tag_(call.tag), depth_(call.depth),
        // Overlapping calls need not start their inner collectives in the same order on all ranks.
        flags_((call.flags & WEFT_COLL_BLOCKING) != 0 ? call.flags : 0),
        reduces_(call.reduction != nullptr) {}
  Team(weft_team &team, int tag) : team_(&team), tag_(tag) {}

  int rank() const { return team_->rank; }
  int size() const { return team_->size; }
  weft_peer peer(int rank) const { return weft_team_peer(team_, rank); }
  const weft_context *context() const { return team_->context; }

  // The rank that far round the ring of ranks. The distance is at most the team's size.
  int ahead(int distance) const { return wrapped(rank() + distance); }
  int behind(int distance) const { return wrapped(rank() + size() - distance); }

  // The same call, on a team from weft_team_select().
  Team on(weft_team &part) const {
    Team team = *this;
    team.team_ = &part;
    return team;
  }
  // The same call on an intercommunicator's local group, with the whole stack to serve it.
  Team own_side() const {
    Team team = on(*team_->own_side);
    team.depth_ = 0;
    return team;
  }
  // The same call, with a promise of WEFT_COLL_ORDERED, and of any more flags, for its collectives.
  Team ordered(unsigned more_flags = 0) const {
    Team team = *this;
    team.flags_ |= WEFT_COLL_ORDERED | more_flags;
    return team;
  }

  TeamMessage send(const Buffer &buffer, int to) const { return message(buffer, to, WEFT_SEND); }
  TeamMessage receive(const Buffer &buffer, int from) const {
    return message(buffer, from, WEFT_RECEIVE);
  }

  // Copies a rank's block to itself, and reports truncation as a message would.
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
  TeamMessage message(const Buffer &buffer, int rank, weft_transfer_kind kind) const {
    // A short operand is an error, since the rest would be whatever the scratch memory held.
    const bool must_fill = reduces_ && kind == WEFT_RECEIVE;
    const int other = weft_team_context_rank(team_, rank);
    return {{buffer, team_->context, other, tag_, kind, outcome_, must_fill}};
  }

  weft_team *team_;
  weft_result *outcome_ = nullptr;
  int tag_;
  int depth_ = 0;
  unsigned flags_ = 0;
  bool reduces_ = false;
};

// Makes the exception that is being handled the result of `call`, and returns that.
[[gnu::cold]] inline weft_result fail_with_current(Call &call) try {
  throw;
} catch (const Poisoned &poisoned) {
  return call.result = poisoned.fate;
} catch (const std::bad_alloc &) {
  return call.result = weft_because(WEFT_FAILED, "out of memory for the collective's temporaries");
} catch (const std::exception &error) {
  return call.result = weft_because(WEFT_FAILED, "%s", error.what());
}

namespace detail {

inline weft_result conclude(Call &call, const Task &task) try {
  task.rethrow();
  return call.result;
} catch (const std::exception &) {
  return fail_with_current(call);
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

} // namespace weft
