// System calls on files can take seconds, so they are made without the lock, and never in a task.
// A coroutine awaits them as a disk operation:
//
//   const int error = co_await disk_operation(caller, [&] { return disk.write(...); });
//
// The thread of a blocking call runs its own disk operations. A worker thread runs those of all
// other calls, in the order in which they came.
#pragma once

#include <weft/task.hpp>

#include <cerrno>

namespace weft::posix {

class BlockingCaller;

// The work returns an error number, and may touch nothing that the lock guards.
class DiskOperation : public Step, private weft_task {
public:
  static bool await_ready() { return false; }
  void await_suspend(Task::Handle waiter);
  int await_resume() const { return error_; }
  void list_needs(weft_need_visitor visit, void *context) const override {
    visit(context, {nullptr, -1});
  }

protected:
  explicit DiskOperation(BlockingCaller *caller) : weft_task{finish, nullptr}, caller_(caller) {}
  ~DiskOperation() = default;

private:
  friend class BlockingCaller;
  friend class Worker;
  virtual int work() = 0;
  void perform();
  static void finish(weft_task *task) { static_cast<DiskOperation *>(task)->resume_waiter(); }

  BlockingCaller *caller_;
  int error_ = 0;
};

template <class Work> class [[nodiscard]] DiskOperationOf final : public DiskOperation {
public:
  DiskOperationOf(BlockingCaller *caller, Work work) : DiskOperation(caller), work_(work) {}

private:
  int work() override { return work_(); }
  Work work_;
};

// `caller` is null for a nonblocking call.
template <class Work> DiskOperationOf<Work> disk_operation(BlockingCaller *caller, Work work) {
  static_assert(std::is_trivially_destructible_v<DiskOperationOf<Work>>);
  return {caller, work};
}

// The thread of a blocking call, which has one disk operation at a time.
class BlockingCaller {
public:
  // Runs the task's disk operations until it is done, and rethrows what it threw.
  void finish(const Task &task);

private:
  friend class DiskOperation;
  DiskOperation *operation_ = nullptr;
};

// Operations of nonblocking calls need the worker. Starting it may throw std::system_error.
void start_worker();
void stop_worker();

} // namespace weft::posix
