#include "mpi/point_to_point/request.hpp"

#include "framework/progress/waiter.hpp"
#include "mpi/point_to_point/api.hpp"

#include <weft/task.hpp>

#include <unordered_set>
#include <vector>

namespace weft::mpi {
namespace {

class CompleteRequest final : public Request {
public:
  CompleteRequest() : Request(nullptr) {
    ends_plainly_ = true;
    begin_following(success);
  }
  static void *operator new(std::size_t size) { return Pool::take(size); }
  static void operator delete(void *memory, std::size_t size) { Pool::give_back(memory, size); }

  void cancel() override {}

private:
  static constexpr weft_result success = WEFT_OK;
};

Request *make_shared_request() {
  auto *request = new CompleteRequest;
  request->retain();
  return request;
}

auto &orphans = *new std::unordered_set<Request *>;

bool is_startable(const Request &request) { return request.persistent() && !request.active(); }

[[noreturn, gnu::cold]] void fail_to_start(const Request &request, std::string_view name) {
  const char *cause =
      request.persistent() ? "is still active: wait for it first" : "is not a persistent one";
  throw Error(MPI_ERR_REQUEST, fmt::format("{} {}", name, cause), request.owner());
}

} // namespace

Request *Request::shared_ = make_shared_request();

void Request::renew_shared() { std::exchange(shared_, make_shared_request())->release(); }

void Request::cancel() {
  throw Error(MPI_ERR_REQUEST, "a request of this kind cannot be cancelled", owner_);
}

void Request::report(MPI_Status *status) { set_empty_status(status); }

void Request::orphan() {
  orphans.insert(this);
  orphaned_ = true;
}

void Request::forget_orphan() { orphans.erase(this); }

void Request::wait_for_orphans(const std::function<bool(const Object *)> &is_chosen) {
  std::vector<Ref<Request>> left;
  for (Request *request : orphans)
    if (is_chosen(request->owner())) left.emplace_back(request);
  progress::Waiter(
      [&left] {
        while (!left.empty() && !left.back()->pending()) left.pop_back();
        return left.empty();
      },
      [&left](weft_need_visitor visit, void *context) {
        for (const Ref<Request> &request : left)
          if (request->pending()) request->needs(visit, context);
      })
      .wait();
}

void request_free(Request &request) {
  request.abandon();
  if (request.pending()) request.orphan();
}

void start(Request &request) {
  if (!is_startable(request)) fail_to_start(request, "the request");
  request.start();
}

void startall(Handles<Request> requests) {
  for (Count index = 0; index < requests.size(); ++index)
    if (!is_startable(requests[index]))
      fail_to_start(requests[index], fmt::format("array_of_requests[{}]", index));
  for (Count index = 0; index < requests.size(); ++index) start(requests[index]);
}

void cancel(Request &request) {
  if (!request.active())
    throw Error(MPI_ERR_REQUEST, "the request has not been started", request.owner());
  request.cancel();
}

} // namespace weft::mpi
