#include "errand.hpp"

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

// It hands errands back through the service thread, so waits have nothing more to poll.
class Worker {
public:
  Worker() {
    if (!bell_) throw std::system_error(errno, std::generic_category());
    watch_ = watch<&Worker::hand_back>(*this, bell_.get(), EPOLLIN);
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
  void add(Errand *errand) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(errand);
    added_.notify_one();
  }

private:
  void run() {
    for (std::unique_lock lock(mutex_);;) {
      added_.wait(lock, [this] { return !waiting_.empty(); });
      Errand *errand = waiting_.front();
      waiting_.pop_front();
      if (errand == nullptr) return;
      lock.unlock();
      errand->perform();
      lock.lock();
      if (performed_.empty()) eventfd_write(bell_.get(), 1);
      performed_.push_back(errand);
    }
  }

  void hand_back(std::uint32_t /*events*/) {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    for (Errand *errand : performed_) weft_defer(errand);
    performed_.clear();
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<Errand *> waiting_, performed_;
  Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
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

void Errand::await_suspend(Task::Handle waiter) {
  Step::await_suspend(waiter);
  if (caller_ != nullptr)
    caller_->errand_ = this;
  else
    worker->add(this);
}

void Errand::perform() try { error_ = work(); } catch (const std::bad_alloc &) {
  error_ = ENOMEM;
}

void Caller::finish(const Task &task) {
  while (!task.done()) {
    if (errand_ == nullptr)
      wait_until([&] { return errand_ != nullptr || task.done(); },
                 [&](weft_need_visitor visit, void *context) { task.list_needs(visit, context); });
    if (Errand *errand = std::exchange(errand_, nullptr)) {
      weft_outside([](void *taken) { static_cast<Errand *>(taken)->perform(); }, errand);
      Errand::finish(errand);
    }
  }
  task.rethrow();
}

} // namespace weft::posix
