// <weft/progress.h> for C++: descriptors, watches and timers that end with their owner.
#pragma once

#include <weft/progress.h>

#include <chrono>
#include <memory>
#include <utility>

namespace weft {

// An owned file descriptor that forked children do not keep.
class Descriptor {
public:
  Descriptor() = default;
  // Takes the result of a system call, which may be its -1.
  explicit Descriptor(int fd) : fd_(fd) {
    if (fd_ >= 0) weft_close_on_fork(fd_);
  }
  Descriptor(Descriptor &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor &operator=(Descriptor &&other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) weft_close(fd_);
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

private:
  int fd_ = -1;
};

// Lets a std::unique_ptr own a C object that the function `Free` frees.
template <auto Free> struct Deleter {
  template <class T> void operator()(T *object) const { Free(object); }
};

// Declare a Watch after its Descriptor, so that the watch is removed first.
using Watch = std::unique_ptr<weft_watch, Deleter<weft_watch_remove>>;

// Calls `(owner.*Ready)(events)` on the service thread.
template <auto Ready, class Owner> Watch watch(Owner &owner, int fd, std::uint32_t events) {
  const auto call = [](void *context, std::uint32_t happened) {
    (static_cast<Owner *>(context)->*Ready)(happened);
  };
  return Watch(weft_watch_add(fd, events, call, &owner));
}

// Calls `(owner.*Due)()` on the service thread. That call may destroy the timer.
template <class Owner, void (Owner::*Due)()> class Timer : weft_task {
public:
  explicit Timer(Owner &owner) : weft_task{fire, nullptr}, owner_(owner) {}
  ~Timer() { cancel(); }
  Timer(const Timer &) = delete;
  Timer &operator=(const Timer &) = delete;

  bool running() const { return running_; }
  void start(std::chrono::nanoseconds delay) {
    running_ = true;
    weft_timer_start(this, delay.count());
  }
  void cancel() {
    if (running_) weft_timer_cancel(this);
    running_ = false;
  }

private:
  static void fire(weft_task *task) {
    auto &timer = static_cast<Timer &>(*task);
    timer.running_ = false;
    (timer.owner_.*Due)();
  }

  Owner &owner_;
  bool running_ = false;
};

} // namespace weft
