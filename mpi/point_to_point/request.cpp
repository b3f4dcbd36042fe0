#include "mpi/point_to_point/request.hpp"

#include "mpi/point_to_point/api.hpp"

namespace weft::mpi {
namespace {

class CompleteRequest final : public Request {
public:
  CompleteRequest() : Request(nullptr) {
    ends_plainly_ = true;
    begin();
    retain();
    complete();
  }
  void cancel() override {}
};

Request &complete_request = *new CompleteRequest;

void require_startable(const Request &request) {
  if (!request.persistent()) fail(MPI_ERR_REQUEST, "the request is not a persistent one");
  if (request.active())
    throw Error(MPI_ERR_REQUEST, "the request is still active: wait for it first", request.owner());
}

} // namespace

Request &Request::already_complete() { return complete_request; }

void Request::cancel() {
  throw Error(MPI_ERR_REQUEST, "a request of this kind cannot be cancelled", owner_);
}

void Request::report(MPI_Status *status) { set_empty_status(status); }

void start(Request &request) {
  require_startable(request);
  request.start();
}

void startall(Handles<Request> requests) {
  for (Count index = 0; index < requests.size(); ++index) require_startable(requests[index]);
  for (Count index = 0; index < requests.size(); ++index) start(requests[index]);
}

void cancel(Request &request) {
  if (!request.active())
    throw Error(MPI_ERR_REQUEST, "the request has not been started", request.owner());
  request.cancel();
}

} // namespace weft::mpi
