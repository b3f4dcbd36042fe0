#include "mpi/collectives/running.hpp"

#include "mpi/fault_tolerance/errors.hpp"

namespace weft::mpi {
namespace {

// Fails if a side of the call overruns its array section. `listed` has the side's blocks if they
// differ. Otherwise the side has `block_count` equal blocks in a row.
void require_inside(const weft_blocks &side, const BlockList *listed, int block_count,
                    const char *name) {
  if (side.each != nullptr && listed != nullptr)
    bounded_memory::require_inside(listed->base, listed->blocks, name);
  if (side.buffer.count != 0)
    bounded_memory::require_inside(blocks(side.buffer, 0, block_count), name);
}

[[gnu::cold]] Error error_of(const Call &call) {
  if (const weft_result fate = weft_context_fate(call.team->context); fate != WEFT_OK)
    return error_of_poison(fate);
  if (call.result != WEFT_TRUNCATED) return {MPI_ERR_OTHER, weft_last_error()};
  return {MPI_ERR_TRUNCATE, "the data that arrived is not the amount that this rank's count and "
                            "datatype describe; all ranks must agree on the amounts"};
}

// The mismatch of a call that has ended, or null. It may not have been explained yet.
std::shared_ptr<mismatches::Mismatch> mismatch_of(const Call &call) {
  return mismatches::any_untaken ? mismatches::take(call.team->context->id, call.tag) : nullptr;
}

[[gnu::cold]] Error error_of(const mismatches::Mismatch &mismatch) {
  using enum mismatches::Difference;
  switch (mismatch.difference) {
  case root: return {MPI_ERR_ROOT, mismatch.text};
  case operation: return {MPI_ERR_OP, mismatch.text};
  case count: return {MPI_ERR_TRUNCATE, mismatch.text};
  case type: return {MPI_ERR_TYPE, mismatch.text};
  default: return {MPI_ERR_NOT_SAME, mismatch.text};
  }
}

void raise_mismatch(const Call &call) {
  const std::shared_ptr mismatch = mismatch_of(call);
  if (!mismatch) return;
  struct Waiter : weft_waiter {
    const bool *is_explained;
  } waiter{{.done = [](weft_waiter *self) { return *static_cast<Waiter *>(self)->is_explained; }},
           &mismatch->is_explained};
  weft_wait(&waiter);
  throw error_of(*mismatch);
}

// Copies the results back to the device, and returns the error of any copy that has failed. A rank
// whose inputs could not be fetched has taken part all the same, or the others would hang.
[[gnu::cold]] std::optional<Error> unstage(const Operation &operation) try {
  if (operation.call.result == WEFT_OK) operation.mirror->store_outputs();
  operation.mirror->raise_failure(nullptr);
  return std::nullopt;
} catch (const Error &error) {
  return error;
}

// Readies the service thread for a pending reduction: it must round as the program does, and never
// run an operation of the program's.
class OperationGuard {
public:
  void raise(const Operation &operation) {
    if (!operation.reduction.op) return;
    progress::async::adopt_floating_point_mode();
    if (operation.reduction.op->is_the_programs()) guard_.emplace();
  }
  void lower() { guard_.reset(); }

private:
  std::optional<progress::async::ProgramCodeInTasks> guard_;
};

class CollectiveRequest final : public Request {
public:
  CollectiveRequest(Operation &&operation, Life life)
      : Request(operation.comm, life), operation_(std::move(operation)) {
    if (mismatches::is_checking) summary_.fingerprint = summarize(summary_, operation_);
    if (device::may_be_in_use()) stage_device_buffers(operation_);
    Collectives &collectives = operation_.comm->collectives();
    tag_ = persistent() ? collectives.reserve_lasting_tag() : collectives.reserve_nonblocking_tag();
    operation_.call.caller_state = this;
    operation_.call.done = [](Call *call) {
      static_cast<CollectiveRequest *>(call->caller_state)->finish();
    };
  }

  // This uses the call's tag and not `tag_`, since the team's stack may have changed it.
  ~CollectiveRequest() override {
    if (const Call &call = operation_.call; (call.flags & WEFT_COLL_PERSISTENT) != 0)
      static_cast<StackedTeam *>(call.team)->forget(call.tag);
  }
  CollectiveRequest(const CollectiveRequest &) = delete;
  CollectiveRequest &operator=(const CollectiveRequest &) = delete;

  static void *operator new(std::size_t size) { return Pool::take(size); }
  static void operator delete(void *memory, std::size_t size) { Pool::give_back(memory, size); }

  void start() override {
    Collectives &collectives = operation_.comm->collectives();
    StackedTeam &team = collectives.team();
    if (mismatches::is_checking) {
      // Ranks may start their persistent collectives in different orders.
      std::uint32_t no_history = 0;
      const std::uint64_t context_id = team.context->id;
      operation_.call.fingerprint =
          enter(call_log::place_for(context_id, tag_) = summary_, summary_.fingerprint, context_id,
                tag_, persistent() ? no_history : collectives.nonblocking_history);
    }
    const weft_result result =
        start_call(operation_, team, persistent() ? WEFT_COLL_PERSISTENT : WEFT_COLL_ORDERED, tag_);
    begin();
    if (result != WEFT_PENDING) return finish();
    guard_.raise(operation_);
    advance_asynchronously();
  }

  void needs(weft_need_visitor visit, void *context) override {
    if (pending() && mismatch_)
      visit(context, {.peer = -1}); // Only an explanation is missing, and it has a time limit.
    else if (pending())
      operation_.call.needs(&operation_.call, visit, context);
  }

  void report(MPI_Status *status) override {
    Request::report(status);
    if (error_) throw Error(error_->code(), error_->what(), operation_.comm);
  }

private:
  void finish() {
    guard_.lower();
    if (!mismatch_) mismatch_ = mismatch_of(operation_.call);
    if (mismatch_ && !mismatch_->is_explained) [[unlikely]] {
      mismatch_->on_explained = [this] { finish(); };
      return;
    }
    error_.reset();
    if (operation_.call.result != WEFT_OK) error_ = error_of(operation_.call);
    if (mismatch_) error_ = error_of(*std::exchange(mismatch_, nullptr));
    if (operation_.mirror)
      if (std::optional<Error> failure = unstage(operation_)) error_ = std::move(failure);
    ends_plainly_ = !error_;
    complete();
  }

  Operation operation_;
  OperationGuard guard_;
  call_log::Record summary_;
  int tag_;
  std::shared_ptr<mismatches::Mismatch> mismatch_;
  std::optional<Error> error_;
};

} // namespace

void check_bounds_of_sides(const Operation &operation) {
  const Call &call = operation.call;
  const Operation::Lists *lists = operation.lists.get();
  require_inside(call.receive, lists != nullptr ? &lists->receive : nullptr,
                 operation.blocks_received(), call.kind == WEFT_COLL_BCAST ? "buffer" : "recvbuf");
  require_inside(call.send, lists != nullptr ? &lists->send : nullptr, operation.blocks_sent(),
                 "sendbuf");
}

// Even a blocking call needs the guard: the service thread may run its tasks, if this thread loses
// its core while it yields.
void wait_for_end(Operation &operation) {
  Call &call = operation.call;
  OperationGuard guard;
  guard.raise(operation);
  struct Waiter : weft_waiter {
    const Call *pending;
  };
  Waiter waiter{{}, &call};
  waiter.done = [](weft_waiter *self) { return static_cast<Waiter *>(self)->pending == nullptr; };
  waiter.needs = [](weft_waiter *self, weft_need_visitor visit, void *context) {
    if (const Call *pending = static_cast<Waiter *>(self)->pending)
      pending->needs(pending, visit, context);
  };
  call.caller_state = &waiter;
  call.done = [](Call *ended) { static_cast<Waiter *>(ended->caller_state)->pending = nullptr; };
  progress::wait_until(waiter, [&waiter] { return waiter.pending == nullptr; });
}

void conclude_unusually(const Operation &operation) {
  raise_mismatch(operation.call);
  if (operation.mirror)
    if (const std::optional<Error> failure = unstage(operation)) throw Error(*failure);
  if (operation.call.result != WEFT_OK) throw error_of(operation.call);
}

Ref<Request> run_nonblocking(Operation &&operation) {
  admit(operation, 0);
  auto request = make<CollectiveRequest>(std::move(operation), Request::Life::once);
  request->start();
  return request;
}

Ref<Request> make_persistent(Operation &&operation) {
  admit(operation, WEFT_COLL_PERSISTENT);
  return make<CollectiveRequest>(std::move(operation), Request::Life::persistent);
}

} // namespace weft::mpi
