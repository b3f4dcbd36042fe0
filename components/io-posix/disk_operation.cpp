#include "disk_operation.hpp"

#include <weft/progress.hpp>

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

namespace weft::posix {

// The thread for nonblocking calls. It reports finished operations through the service thread, so
// that waits have nothing more to poll.
class Worker {
public:
  Worker() {
    if (!performed_event_) throw std::system_error(errno, std::generic_category());
    watch_ = watch<&Worker::hand_back>(*this, performed_event_.get(), EPOLLIN);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const std::unique_ptr<sigset_t, void (*)(sigset_t *)> restore(
        &before, [](sigset_t *mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
    thread_ = std::thread([this] { run(); });
    pthread_setname_np(thread_.native_handle(), "weft-io");
  }

  ~Worker() {
    add(nullptr);
    thread_.join();
  }

  // Null ends the thread.
  void add(DiskOperation *operation) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(operation);
    added_.notify_one();
  }

private:
  void run() {
    for (std::unique_lock lock(mutex_);;) {
      added_.wait(lock, [this] { return !waiting_.empty(); });
      DiskOperation *operation = waiting_.front();
      waiting_.pop_front();
      if (operation == nullptr) return;
      lock.unlock();
      operation->perform();
      lock.lock();
      if (performed_.empty()) eventfd_write(performed_event_.get(), 1);
      performed_.push_back(operation);
    }
  }

  void hand_back(std::uint32_t /*events*/) {
    const std::lock_guard lock(mutex_);
    eventfd_t count = 0;
    eventfd_read(performed_event_.get(), &count);
    for (DiskOperation *operation : performed_) weft_defer(operation);
    performed_.clear();
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<DiskOperation *> waiting_, performed_;
  Descriptor performed_event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  Watch watch_;
  std::thread thread_;
};

namespace {
Worker *worker = nullptr;
} // namespace

void start_worker() {
  if (worker == nullptr) worker = new Worker;
}

void stop_worker() { delete std::exchange(worker, nullptr); }

void DiskOperation::await_suspend(Task::Handle waiter) {
  Step::await_suspend(waiter);
  if (caller_ != nullptr)
    caller_->operation_ = this;
  else
    worker->add(this);
}

void DiskOperation::perform() try { error_ = work(); } catch (const std::bad_alloc &) {
  error_ = ENOMEM;
}

void BlockingCaller::finish(const Task &task) {
  while (!task.done()) {
    if (operation_ == nullptr)
      wait_until([&] { return operation_ != nullptr || task.done(); },
                 [&](weft_need_visitor visit, void *context) { task.list_needs(visit, context); });
    if (DiskOperation *operation = std::exchange(operation_, nullptr)) {
      weft_outside([](void *taken) { static_cast<DiskOperation *>(taken)->perform(); }, operation);
      DiskOperation::finish(operation);
    }
  }
  task.rethrow();
}

} // namespace weft::posix
