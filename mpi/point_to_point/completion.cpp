// Waiting for requests, and testing them. One template serves each family of procedures. A const
// handle is only inspected, as by MPI_Request_get_status. Any other is completed and freed.
#include "framework/job/tools.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/waiter.hpp"
#include "mpi/environment/error_codes.hpp"
#include "mpi/fault_tolerance/errors.hpp"
#include "mpi/fault_tolerance/wildcards.hpp"
#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/long_arrays.hpp"
#include "mpi/point_to_point/shortcuts.hpp"

#include <algorithm>
#include <optional>

namespace weft::mpi {
namespace {

// Null if the handle is null or inactive.
[[gnu::always_inline]] inline Request *active_request(MPI_Request handle, const char *name,
                                                      Count index = -1) {
  Request *request = Request::named_by(handle);
  if (request == nullptr && handle != MPI_REQUEST_NULL) [[unlikely]]
    fail_handle(Request::kind, handle, name, index);
  return request != nullptr && request->active() ? request : nullptr;
}

[[gnu::always_inline]] inline Request *active_request(ConstRequestArray handles,
                                                      std::size_t index) {
  return active_request(handles[index], "array_of_requests", static_cast<Count>(index));
}

// These three are for handles that have been checked.
Request &request_of(MPI_Request handle) { return *reinterpret_cast<Request *>(handle); }

bool is_pending(MPI_Request handle) {
  return handle != MPI_REQUEST_NULL && request_of(handle).pending();
}

bool is_complete(MPI_Request handle) {
  return handle != MPI_REQUEST_NULL && request_of(handle).active() && !is_pending(handle);
}

void visit_needs(ConstRequestArray handles, weft_need_visitor visit, void *context) {
  for (MPI_Request handle : handles)
    if (auto *request = find<Request>(handle); request != nullptr && request->pending())
      request->needs(visit, context);
}

// Whether a pending request is a receive from any source that a death has interrupted.
[[gnu::cold]] bool is_interrupted(MPI_Request handle) {
  bool found = false;
  visit_needs(
      {&handle, 1},
      [](void *result, weft_need need) {
        *static_cast<bool *>(result) |=
            need.transfer != nullptr && mpi::is_interrupted(*need.transfer);
      },
      &found);
  return found;
}

[[gnu::cold]] std::size_t first_interrupted(ConstRequestArray handles) {
  return std::ranges::find_if(handles, is_interrupted) - handles.begin();
}

// Ends a wait or a test that has met an interrupted request, which stays pending.
struct Interruption : Error {
  explicit Interruption(ConstRequestArray handles)
      : Interruption(first_interrupted(handles), handles) {}
  Interruption(std::size_t index, ConstRequestArray handles)
      : Error(error_of_interruption(MPIX_ERR_PROC_FAILED_PENDING,
                                    request_of(handles[index]).owner())),
        index(index) {}
  std::size_t index;
};

bool any_is_interrupted(ConstRequestArray handles) {
  return wildcards_may_be_interrupted && first_interrupted(handles) != handles.size();
}

[[gnu::noinline]] void wait_unless_interrupted(ConstRequestArray handles, weft_waiter &waiter) {
  std::size_t interrupted = SIZE_MAX;
  const auto is_over = [&] {
    if (waiter.done(&waiter)) return true;
    if (any_is_interrupted(handles)) interrupted = first_interrupted(handles);
    return interrupted != SIZE_MAX;
  };
  const auto needs = [&](weft_need_visitor visit, void *context) {
    waiter.needs(&waiter, visit, context);
  };
  progress::Waiter(is_over, needs, waiter.one_suffices).wait();
  if (interrupted != SIZE_MAX) throw Interruption(interrupted, handles);
}

// Waits until `done()`, or tests it once. Returns whether it holds, or throws an Interruption.
template <CallMode mode, class Done>
[[gnu::always_inline]] inline bool progress_until(ConstRequestArray handles, bool one_suffices,
                                                  Done done) {
  const auto needs = [handles](weft_need_visitor visit, void *context) {
    visit_needs(handles, visit, context);
  };
  progress::Waiter waiter(done, needs, one_suffices);
  if constexpr (mode == CallMode::test) {
    if (waiter.test()) return true;
    if (any_is_interrupted(handles)) [[unlikely]]
      throw Interruption(handles);
    return false;
  }
  if (!deaths_are_tolerated) [[likely]] {
    waiter.wait();
    return true;
  }
  progress::run_deferred();
  if (!done()) wait_unless_interrupted(handles, waiter);
  return true;
}

void set_null_status(MPI_Status *status) {
  set_empty_status(status);
  if (status != nullptr) status->MPI_ERROR = MPI_SUCCESS;
}

void hand_over(const MPI_Request & /*handle*/, Request &request, MPI_Status *status) {
  request.report(status);
}

[[gnu::always_inline]] inline void hand_over(MPI_Request &handle, Request &request,
                                             MPI_Status *status) {
  // Frees or deactivates the request on every path, since one that failed is over too.
  struct Retirement {
    MPI_Request &handle;
    Request &request;
    ~Retirement() {
      if (request.persistent()) {
        request.deactivate();
      } else {
        handle = MPI_REQUEST_NULL;
        request.drop_own_handle();
      }
    }
  } const retirement{handle, request};
  if (status != nullptr || !request.ended_plainly()) request.conclude(status);
}

std::string failure_at(std::size_t index, const Error &error) {
  return fmt::format("array_of_requests[{}] failed: {}", index, error.what());
}

// Fills an array of statuses in order. Their error fields are written only if a request failed.
class Statuses {
public:
  explicit Statuses(MPI_Status *statuses) : statuses_(statuses) {}

  template <class Handle>
  [[gnu::always_inline]] void add(std::span<Handle> handles, std::size_t index) {
    MPI_Status *status = statuses_ != nullptr ? statuses_ + count_ : nullptr;
    ++count_;
    Request *request = active_request(handles, index);
    if (request == nullptr) return set_null_status(status);
    try {
      hand_over(handles[index], *request, status);
      if (failure_ && status != nullptr) status->MPI_ERROR = MPI_SUCCESS;
    } catch (const Error &error) {
      note(error, index);
    }
  }

  // For a request that stays pending.
  void add_pending(MPI_Request handle, std::size_t index) {
    ++count_;
    if (is_interrupted(handle))
      note(Interruption(0, {&handle, 1}), index);
    else
      note({MPI_ERR_PENDING, "it is still pending", request_of(handle).owner()}, index);
  }

  void raise_failure() const {
    if (failure_) throw Error(*failure_);
  }

private:
  [[gnu::cold]] void note(const Error &error, std::size_t index) {
    if (statuses_ != nullptr) {
      for (std::size_t earlier = 0; !failure_ && earlier < count_; ++earlier)
        statuses_[earlier].MPI_ERROR = MPI_SUCCESS;
      statuses_[count_ - 1].MPI_ERROR = error.code();
    }
    if (failure_) return;
    std::string message = failure_at(index, error);
    if (is_error_code(error.code())) message += fmt::format(" ({})", error_string(error.code()));
    failure_ = std::make_unique<Error>(MPI_ERR_IN_STATUS, message, error.on());
    failure_->code_in_status = error.code();
  }

  MPI_Status *statuses_;
  std::size_t count_ = 0;
  std::unique_ptr<Error> failure_;
};

enum class Found { none_active, none_complete, some_complete };

// Checks every handle, and makes progress until one request is complete.
template <CallMode mode> Found progress_until_any(ConstRequestArray handles) {
  bool any_pending = false, any_complete = false;
  for (std::size_t index = 0; index < handles.size(); ++index)
    if (const Request *request = active_request(handles, index))
      (request->pending() ? any_pending : any_complete) = true;
  if (!any_pending && !any_complete) return Found::none_active;

  const std::uint64_t first_round = progress::busy_rounds();
  // Polls even if a request is complete. Otherwise one that always is would keep the others'
  // messages from ever being seen.
  if (any_complete) progress::poll();
  if (!progress_until<mode>(handles, true,
                            [handles] { return std::ranges::any_of(handles, is_complete); }))
    return Found::none_complete;
  if (is_long(handles) && any_pending)
    poll_while_arriving(first_round, handles.size(), [] { return false; });
  return Found::some_complete;
}

// In a shorter array, a whole scan costs less than finding the bookmark.
bool is_worth_resuming(std::size_t count) { return count > longest_rescanned_array; }

// Chooses the complete request that has been passed over most often, so that none starves, and the
// first among equals. The count is the request's own, whatever array it appears in.
std::size_t choose(ConstRequestArray handles) {
  std::size_t first = 0;
  while (!is_complete(handles[first])) ++first;
  std::size_t chosen = first, last = first;
  for (std::size_t index = first + 1; index < handles.size(); ++index) {
    if (!is_complete(handles[index])) continue;
    last = index;
    if (request_of(handles[index]).times_passed_over() >
        request_of(handles[chosen]).times_passed_over())
      chosen = index;
  }
  if (first == last) return chosen;
  // The chosen request counts too, so that it is still ahead if the call only inspects it.
  for (MPI_Request handle : handles.subspan(first, last + 1 - first))
    if (is_complete(handle)) request_of(handle).pass_over();
  if (is_worth_resuming(handles.size())) {
    Bookmark &bookmark = bookmark_of(handles);
    bookmark.next = chosen;
    bookmark.end = last + 1;
  }
  return chosen;
}

// The next of the requests that `choose` has passed over. Only `choose` adds to those, so they run
// out and `choose` is called again.
std::optional<std::size_t> next_passed_over(ConstRequestArray handles) {
  if (!is_worth_resuming(handles.size())) return std::nullopt;
  Bookmark &bookmark = bookmark_of(handles);
  for (; bookmark.next < std::min(bookmark.end, handles.size()); ++bookmark.next) {
    const Request *request = active_request(handles, bookmark.next);
    if (request != nullptr && !request->pending() && request->times_passed_over() != 0)
      return bookmark.next;
  }
  return std::nullopt;
}

// Tests whether none of a long array is pending. It begins at the request that the last test found
// pending, and checks only the handles that it reaches.
bool test_all_of_long(ConstRequestArray handles) {
  const Bookmark before = bookmark_of(handles);
  std::size_t index = before.pending % handles.size(), left = handles.size();
  const auto done = [&index, &left, handles] {
    for (; left > 0; --left, index = index + 1 < handles.size() ? index + 1 : 0)
      if (const Request *request = active_request(handles, index); request && request->pending())
        return false;
    return true;
  };
  // While a sender is throttled, flow control asks every fruitless test what it needs. Listing the
  // whole array for each window of messages would cost the square of its length. So a test that is
  // still advancing names only the next request, and lists all once it has stood still for longer
  // than such a list takes.
  const auto needs = [&](weft_need_visitor visit, void *context) {
    constexpr std::int64_t list_per_request_ns = 50;
    const bool is_advancing =
        left != handles.size() ||
        weft_now() - before.advanced_ns < list_per_request_ns * std::ssize(handles);
    visit_needs(is_advancing ? handles.subspan(index, 1) : handles, visit, context);
  };
  const std::uint64_t first_round = progress::busy_rounds();
  // Even a test that stops early costs the whole length where the bindings translate the array, so
  // it pays to wait for more messages. Otherwise a test is cheap, so that wait has a bound.
  constexpr std::size_t most_patience = 10'000;
  if (!progress::Waiter(done, needs).test())
    poll_while_arriving(first_round, std::min(handles.size(), most_patience), done);
  Bookmark &bookmark = bookmark_of(handles);
  bookmark.pending = index;
  if (left != handles.size()) bookmark.advanced_ns = weft_now();
  if (done()) return true;
  if (any_is_interrupted(handles)) throw Interruption(handles);
  return false;
}

template <CallMode mode> bool progress_until_all(ConstRequestArray handles) {
  if (mode == CallMode::test && is_long(handles)) return test_all_of_long(handles);
  for (std::size_t index = 0; index < handles.size(); ++index)
    active_request(handles, index); // Fails for an invalid handle.
  std::size_t first_pending = 0;
  return progress_until<mode>(handles, false, [&first_pending, handles] {
    std::size_t index = first_pending; // A local, which can stay in a register.
    while (index < handles.size() && !is_pending(handles[index])) ++index;
    first_pending = index;
    return index == handles.size();
  });
}

template <CallMode mode, class Handle> void one(Handle &handle, int &flag, MPI_Status *status) {
  Request *request = active_request(handle, "request");
  flag = 0; // Also in case of an Interruption.
  flag = request == nullptr ||
         progress_until<mode>({&handle, 1}, false, [request] { return !request->pending(); });
  if (request == nullptr)
    set_null_status(status);
  else if (flag != 0)
    hand_over(handle, *request, status);
}

template <CallMode mode, class Handle>
void any(std::span<Handle> handles, int &index, int &flag, MPI_Status *status) try {
  index = MPI_UNDEFINED;
  flag = 1;
  std::optional<std::size_t> chosen = next_passed_over(handles);
  if (chosen) {
    progress::poll();
  } else {
    const Found found = progress_until_any<mode>(handles);
    if (found == Found::none_active) return set_null_status(status);
    flag = found == Found::some_complete;
    if (flag == 0) return;
    chosen = choose(handles);
  }
  index = static_cast<int>(*chosen);
  try {
    hand_over(handles[*chosen], request_of(handles[*chosen]), status);
  } catch (const Error &error) {
    throw Error(error.code(), failure_at(*chosen, error), error.on());
  }
} catch (const Interruption &interruption) {
  index = static_cast<int>(interruption.index);
  flag = 0;
  throw;
}

// Hands over requests from the front, for a caller that wants no statuses, as long as they have
// nothing to report. Returns how many. This spares them the bookkeeping of Statuses.
template <class Handle> std::size_t hand_over_plain(std::span<Handle> handles) {
  std::size_t count = 0;
  for (; count < handles.size(); ++count) {
    Request *request = Request::named_by(handles[count]);
    if (request == nullptr || !request->active() || !request->ended_plainly()) break;
    hand_over(handles[count], *request, nullptr);
  }
  return count;
}

template <CallMode mode, class Handle>
void all(std::span<Handle> handles, int &flag, MPI_Status *statuses) try {
  flag = progress_until_all<mode>(handles);
  if (flag == 0) return;
  Statuses results(statuses);
  for (std::size_t index = statuses == nullptr ? hand_over_plain(handles) : 0;
       index < handles.size(); ++index)
    results.add(handles, index);
  results.raise_failure();
} catch (const Interruption &) {
  flag = 0;
  Statuses results(statuses);
  for (std::size_t index = 0; index < handles.size(); ++index)
    is_pending(handles[index]) ? results.add_pending(handles[index], index)
                               : results.add(handles, index);
  results.raise_failure();
}

template <CallMode mode, class Handle>
void some(std::span<Handle> handles, int &count, int *indices, MPI_Status *statuses) try {
  count = MPI_UNDEFINED;
  const Found found = progress_until_any<mode>(handles);
  if (found == Found::none_active) return;
  not_null(indices, "array_of_indices");
  count = 0;
  if (found == Found::none_complete) return;
  for (std::size_t index = 0; index < handles.size(); ++index)
    if (is_complete(handles[index])) indices[count++] = static_cast<int>(index);
  Statuses results(statuses);
  for (const int index : std::span(indices, count)) results.add(handles, index);
  results.raise_failure();
} catch (const Interruption &interruption) {
  count = 1;
  *not_null(indices, "array_of_indices") = static_cast<int>(interruption.index);
  Statuses results(statuses);
  results.add_pending(handles[interruption.index], interruption.index);
  results.raise_failure();
}

} // namespace

void wait(MPI_Request &handle, MPI_Status *status) {
  int flag = 0;
  one<CallMode::wait>(handle, flag, status);
}

void waitany(RequestArray handles, int &index, MPI_Status *status) {
  int flag = 0;
  any<CallMode::wait>(handles, index, flag, status);
}

void waitall(RequestArray handles, MPI_Status *statuses) {
  int flag = 0;
  all<CallMode::wait>(handles, flag, statuses);
}

void waitsome(RequestArray handles, int &count, int *indices, MPI_Status *statuses) {
  some<CallMode::wait>(handles, count, indices, statuses);
}

void test(MPI_Request &handle, int &flag, MPI_Status *status) {
  one<CallMode::test>(handle, flag, status);
}

void testany(RequestArray handles, int &index, int &flag, MPI_Status *status) {
  any<CallMode::test>(handles, index, flag, status);
}

bool try_vain_test(const char *call, HandleArray handles, int count) noexcept {
  if (progress::lock_is_shared()) return false; // Each test must then give other threads a turn.
  const progress::Locked lock(call);
  return (runs_unobserved || (running && job::tools::all_ignore_vain_tests)) &&
         all_stay_pending(handles, count);
}

void testall(RequestArray handles, int &flag, MPI_Status *statuses) {
  all<CallMode::test>(handles, flag, statuses);
}

void testsome(RequestArray handles, int &count, int *indices, MPI_Status *statuses) {
  some<CallMode::test>(handles, count, indices, statuses);
}

void request_get_status(MPI_Request handle, int &flag, MPI_Status *status) {
  one<CallMode::test>(std::as_const(handle), flag, status);
}

void request_get_status_any(ConstRequestArray handles, int &index, int &flag, MPI_Status *status) {
  any<CallMode::test>(handles, index, flag, status);
}

void request_get_status_all(ConstRequestArray handles, int &flag, MPI_Status *statuses) {
  all<CallMode::test>(handles, flag, statuses);
}

void request_get_status_some(ConstRequestArray handles, int &count, int *indices,
                             MPI_Status *statuses) {
  some<CallMode::test>(handles, count, indices, statuses);
}

} // namespace weft::mpi
