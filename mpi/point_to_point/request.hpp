#pragma once

#include "mpi/error.hpp"

#include <weft/progress.h>

#pragma GCC visibility push(default)
namespace weft::mpi {

// An operation that outlives the call that starts it.
//
//   inactive --begin()--> pending --complete()--> complete --wait or test--> inactive or freed
//
// A pending request keeps itself alive, so the program may free it at any time.
class Request : public Object {
public:
  static constexpr Kind kind = Kind::request;
  enum class Life : std::uint8_t { once, persistent };

  bool persistent() const { return life_ == Life::persistent; }
  bool active() const { return state_ != State::inactive; }
  bool pending() const { return state_ == State::pending; }

  // Visits what a pending request waits for, as weft_waiter::needs does.
  virtual void needs(weft_need_visitor /*visit*/, void * /*context*/) {}
  // False if no other process can end it; `needs` is then not asked.
  virtual bool needs_others() const { return true; }

  // MPI_Start, of an inactive persistent request. An override calls begin().
  virtual void start() {}
  // MPI_Cancel, of an active request. By default an error, as it is for collectives.
  virtual void cancel();
  // MPI_Request_free, before the program's reference is dropped. May refuse by throwing.
  virtual void abandon() {}

  // Fills in the status, unless null, of a complete request, and throws its Error if it failed.
  // MPI_Request_get_status may ask many times. By default the status is empty.
  virtual void report(MPI_Status *status);
  // Called once, after `report`, by the wait or test that takes the result. May throw.
  virtual void conclude() {}

protected:
  // `owner` is kept alive, and its error handler hears of this request's failures. May be null.
  explicit Request(Ref<Object> owner, Life life = Life::once)
      : Object(kind), owner_(std::move(owner)), life_(life) {}

  Object *owner() const { return owner_.get(); }

  void begin() {
    state_ = State::pending;
    retain();
  }
  // Ends what `begin` began, and so may destroy this request. Within a task or a call of the
  // program, so that waiting threads notice.
  void complete() {
    state_ = State::complete;
    release();
  }

private:
  friend class Completion;
  friend class TransferRequest;
  enum class State : std::uint8_t { inactive, pending, complete, in_pml };

  Ref<Object> owner_;
  Life life_;
  State state_ = State::inactive;
  std::uint64_t last_served_ = 0; // Orders the choices of MPI_Waitany.
};

// Makes progress until the request is no longer pending.
void await(Request &request);

} // namespace weft::mpi
#pragma GCC visibility pop
