#include "mpi/collectives/task_request.hpp"

namespace weft::mpi {
namespace {

class TaskRequest final : public Request {
public:
  TaskRequest(Ref<Object> owner, Task task) : Request(std::move(owner)), task_(std::move(task)) {}

  void follow() {
    begin();
    if (task_.done()) return complete();
    advance_asynchronously();
    task_.when_done([](void *self) { static_cast<TaskRequest *>(self)->complete(); }, this);
  }

  void needs(weft_need_visitor visit, void *context) override { task_.list_needs(visit, context); }

  void report(MPI_Status *status) override {
    Request::report(status);
    task_.rethrow();
  }

private:
  Task task_;
};

} // namespace

Ref<Request> as_request(Ref<Object> owner, Task task) {
  auto request = make<TaskRequest>(std::move(owner), std::move(task));
  request->follow();
  return request;
}

} // namespace weft::mpi
