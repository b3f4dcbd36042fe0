#pragma once

#include "mpi/error.hpp"

#include <weft/progress.h>

#include <functional>
#include <utility>

#pragma GCC visibility push(default)
namespace weft::mpi {

enum class CallMode { wait, test };

// An operation that outlives the call that starts it.
//
//   inactive --begin()--> pending --complete()--> complete --wait or test--> inactive or freed
//
// The program may free a pending request at any time, and the operation goes on.
class Request : public Object {
public:
  static constexpr Kind kind = Kind::request;
  enum class Life : std::uint8_t { once, persistent };

  // Returns a request for an operation that was over before its call returned. All such operations
  // share one request, and so allocate nothing. Once MPI_Waitany has passed that request over,
  // later operations share a new one, so that the earlier ones keep their turn.
  static Request &already_complete() {
    if (shared_->times_passed_over_ != 0) [[unlikely]]
      renew_shared();
    return *shared_;
  }
  static void renew_shared();

  // Null unless the program holds this handle.
  static Request *named_by(MPI_Request handle) {
    auto *request = find<Request>(handle);
    return request != nullptr && request->has_own_handle() ? request : nullptr;
  }

  bool persistent() const { return life_ == Life::persistent; }
  bool active() const { return active_; }
  bool pending() const { return *result_ == WEFT_PENDING; }

  // Visits what a pending request waits for, as weft_waiter::needs does. By default that is no
  // other process.
  virtual void needs(weft_need_visitor visit, void *context) { visit(context, {nullptr, -1}); }

  // MPI_Start, of an inactive persistent request.
  virtual void start() {}
  // MPI_Cancel, of an active request. By default an error, as it is for collectives.
  virtual void cancel();
  // MPI_Request_free, before the program's reference is dropped.
  virtual void abandon() {}

  // Fills in the status, unless null, of a complete request, and throws its Error if it failed.
  // MPI_Request_get_status may ask many times. By default the status is empty.
  virtual void report(MPI_Status *status);
  // As `report`, for the wait or test that takes the result.
  virtual void conclude(MPI_Status *status) { report(status); }
  // Whether `conclude` would do no more than fill in the status.
  bool ended_plainly() const { return ends_plainly_ && *result_ == WEFT_OK; }
  void deactivate() {
    active_ = false;
    times_passed_over_ = 0;
  }

  // How often MPI_Waitany and the like have found this request complete, with others to choose
  // from.
  std::uint32_t times_passed_over() const { return times_passed_over_; }
  void pass_over() { ++times_passed_over_; }

  // Notes that the program has freed this request while it is pending, which makes it an orphan.
  void orphan();
  // Returns when no orphan of the chosen owners is pending.
  static void wait_for_orphans(const std::function<bool(const Object *owner)> &is_chosen);

  // The object whose error handler gets this request's failures. May be null.
  Object *owner() const { return owner_.get(); }

protected:
  explicit Request(Ref<Object> owner, Life life = Life::once)
      : Object(kind), life_(life), owner_(std::move(owner)) {}
  ~Request() override {
    if (orphaned_) [[unlikely]]
      forget_orphan();
  }

  // Makes this request pending, and keeps it alive until `complete`.
  void begin() {
    own_result_ = WEFT_PENDING;
    begin_following(own_result_);
    retain();
  }
  // May destroy this request. Call it within a task or a call of the program, so that waiting
  // threads notice.
  void complete() {
    own_result_ = WEFT_OK;
    if (std::exchange(is_asynchronous_, false)) weft_stand_in_end();
    release();
  }
  // After `begin`: until `complete`, the operation advances even while the program is outside MPI.
  void advance_asynchronously() {
    if (pending() && !std::exchange(is_asynchronous_, true)) weft_stand_in_begin();
  }

  // An alternative to `begin` and `complete` with no callback: the request is pending while
  // `result` is.
  void begin_following(const weft_result &result) {
    result_ = &result;
    active_ = true;
  }
  void begin_following(const Request &other) { begin_following(*other.result_); }

  bool ends_plainly_ = false; // A promise that only a failed result makes `conclude` throw.

private:
  void forget_orphan();

  static Request *shared_;

  // The small members lie together, so that two stores initialize them.
  Life life_;
  bool active_ = false;
  bool orphaned_ = false;
  bool is_asynchronous_ = false;
  std::uint32_t times_passed_over_ = 0;
  weft_result own_result_ = WEFT_OK;
  Ref<Object> owner_;
  const weft_result *result_ = &own_result_;
};

} // namespace weft::mpi
#pragma GCC visibility pop
