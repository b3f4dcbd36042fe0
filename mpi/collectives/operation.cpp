#include "mpi/collectives/operation.hpp"

#include "framework/progress/progress.hpp"

namespace weft::mpi {
namespace {

// The operation must not move until its call is over.
weft_result start_call(Operation &operation, unsigned flags, int tag) {
  StackedTeam &team = operation.comm->collectives().team();
  Call &call = operation.call;
  call.team = &team;
  call.flags = flags;
  call.tag = tag;
  call.depth = 0;
  if (operation.reduction.apply != nullptr) call.reduction = &operation.reduction;
  return team.start(call);
}

[[gnu::cold]] Error error_of(const Call &call) {
  if (call.result != WEFT_TRUNCATED) return {MPI_ERR_OTHER, weft_last_error()};
  return {MPI_ERR_TRUNCATE, "the data that arrived is not the amount that this rank's count and "
                            "datatype describe; all ranks must agree on the amounts"};
}

void wait_for_end(Call &call) {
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

class CollectiveRequest final : public Request {
public:
  CollectiveRequest(Operation &&operation, Life life)
      : Request(operation.comm, life), operation_(std::move(operation)) {
    Collectives &collectives = operation_.comm->collectives();
    tag_ = persistent() ? collectives.reserve_lasting_tag() : collectives.reserve_tag();
    operation_.call.caller_state = this;
    operation_.call.done = [](Call *call) {
      static_cast<CollectiveRequest *>(call->caller_state)->finish();
    };
  }

  void start() override {
    // Ranks may start their persistent collectives in different orders.
    const weft_result result = start_call(operation_, persistent() ? 0 : WEFT_COLL_ORDERED, tag_);
    begin();
    if (result != WEFT_PENDING) finish();
  }

  void needs(weft_need_visitor visit, void *context) override {
    if (pending()) operation_.call.needs(&operation_.call, visit, context);
  }

  void report(MPI_Status *status) override {
    Request::report(status);
    if (error_) throw Error(error_->code(), error_->what(), operation_.comm);
  }

private:
  void finish() {
    error_.reset();
    if (operation_.call.result != WEFT_OK) error_ = error_of(operation_.call);
    complete();
  }

  Operation operation_;
  int tag_;
  std::optional<Error> error_;
};

} // namespace

void run_blocking(Operation &&operation) {
  const int tag = operation.comm->collectives().reserve_tag();
  if (start_call(operation, WEFT_COLL_ORDERED | WEFT_COLL_BLOCKING, tag) == WEFT_PENDING)
    wait_for_end(operation.call);
  if (operation.call.result != WEFT_OK) throw error_of(operation.call);
}

Ref<Request> run_nonblocking(Operation &&operation) {
  auto request = make<CollectiveRequest>(std::move(operation), Request::Life::once);
  request->start();
  return request;
}

Ref<Request> make_persistent(Operation &&operation) {
  return make<CollectiveRequest>(std::move(operation), Request::Life::persistent);
}

} // namespace weft::mpi
