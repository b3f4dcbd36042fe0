// Requests for operations that the program carries out itself.
#include "mpi/point_to_point/api.hpp"

namespace weft::mpi {
namespace {

void require_success(int code, const char *callback) {
  if (code != MPI_SUCCESS) fail(code, "the request's {} returned {}", callback, code);
}

// `free_fn` is called once: when the request is complete, and the program has let go of it.
class GeneralizedRequest final : public Request {
public:
  GeneralizedRequest(RequestQuery query, RequestFree free, RequestCancel cancel, void *extra_state)
      : Request(nullptr), query_(query), free_(free), cancel_(cancel), extra_state_(extra_state) {
    begin();
  }

  void finish() {
    if (!pending()) fail(MPI_ERR_REQUEST, "the request is complete already");
    const Ref<Request> kept(*this);
    complete();
    if (abandoned_) require_success(free_(extra_state_), "free_fn");
  }

  void cancel() override { require_success(cancel_(extra_state_, !pending()), "cancel_fn"); }

  void abandon() override {
    if (!std::exchange(abandoned_, true) && !pending())
      require_success(free_(extra_state_), "free_fn");
  }

  void report(MPI_Status *status) override { require_success(query(status), "query_fn"); }

  void conclude(MPI_Status *status) override {
    const int queried = query(status);
    require_success(free_(extra_state_), "free_fn");
    require_success(queried, "query_fn");
  }

private:
  int query(MPI_Status *status) {
    MPI_Status ignored{};
    MPI_Status &filled = status != nullptr ? *status : ignored;
    const int error_field = filled.MPI_ERROR;
    set_empty_status(&filled);
    const int code = query_(extra_state_, filled);
    filled.MPI_ERROR = error_field;
    return code;
  }

  RequestQuery query_;
  RequestFree free_;
  RequestCancel cancel_;
  void *extra_state_;
  bool abandoned_ = false;
};

} // namespace

Ref<Request> grequest_start(RequestQuery query, RequestFree free, RequestCancel cancel,
                            void *extra_state) {
  return make<GeneralizedRequest>(query, free, cancel, extra_state);
}

void grequest_complete(Request &request) {
  auto *generalized = dynamic_cast<GeneralizedRequest *>(&request);
  if (generalized == nullptr) fail(MPI_ERR_REQUEST, "request is not from MPI_Grequest_start");
  generalized->finish();
}

} // namespace weft::mpi
