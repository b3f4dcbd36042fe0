#include "mpi/collectives/task_request.hpp"

#include "mpi/fault_tolerance/errors.hpp"

#include <weft/coll.hpp>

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
    try {
      task_.rethrow();
    } catch (const Poisoned &poisoned) {
      throw error_of_poison(poisoned.fate, owner());
    } catch (const Error &error) {
      throw Error(error.code(), error.what(), owner());
    }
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
