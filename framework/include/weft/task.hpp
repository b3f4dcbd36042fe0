// Waits, and coroutines that Weft drives. They run under the lock.
#pragma once

#include <weft/progress.h>

#include <array>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

namespace weft {

// Makes progress until `done()`. `needs(visit, context)` is as in weft_waiter.
template <class Done, class Needs> void wait_until(Done done, Needs needs) {
  struct Waiter : weft_waiter {
    Done &is_done;
    Needs &list_needs;
  } waiter{{}, done, needs};
  waiter.done = [](weft_waiter *self) { return static_cast<Waiter *>(self)->is_done(); };
  waiter.needs = [](weft_waiter *self, weft_need_visitor visit, void *context) {
    static_cast<Waiter *>(self)->list_needs(visit, context);
  };
  weft_wait(&waiter);
}

// The same, for a wait that ends once one peer has answered.
template <class Done> void wait_for_answer(weft_peer peer, Done done) {
  wait_until(done, [peer](weft_need_visitor visit, void *context) {
    visit(context, {nullptr, peer, WEFT_DEED_ANSWER});
  });
}

// Recycles small blocks, so that a short call costs no malloc. Under AddressSanitizer they go back
// to its allocator instead, which poisons them and delays their reuse to catch a use after free.
class __attribute__((visibility("hidden"))) Pool {
public:
  static void *take(std::size_t size) {
    if (WEFT_ADDRESS_SANITIZER || size > largest_bytes) return ::operator new(size);
    Block *&first = free_[grains(size)];
    if (first == nullptr) return ::operator new(grains(size) * grain_bytes);
    return std::exchange(first, first->next);
  }

  static void give_back(void *memory, std::size_t size) {
    if (WEFT_ADDRESS_SANITIZER || size > largest_bytes) return ::operator delete(memory);
    Block *&first = free_[grains(size)];
    first = new (memory) Block{first};
  }

private:
  struct Block {
    Block *next;
  };
  static constexpr std::size_t grain_bytes = 64, largest_bytes = 8192;
  static constexpr std::size_t grains(std::size_t size) {
    return (size + grain_bytes - 1) / grain_bytes + (size == 0);
  }
  static inline std::array<Block *, largest_bytes / grain_bytes + 2> free_{};
};

// Lets a standard container allocate from the Pool.
template <class T> struct PoolAllocator {
  using value_type = T;
  PoolAllocator() = default;
  template <class Other> PoolAllocator(const PoolAllocator<Other> & /*other*/) {}
  static T *allocate(std::size_t count) { return static_cast<T *>(Pool::take(count * sizeof(T))); }
  static void deallocate(T *memory, std::size_t count) {
    Pool::give_back(memory, count * sizeof(T));
  }
  bool operator==(const PoolAllocator &) const = default;
};

// Something that a Task can await, and that can say what it is waiting for.
//
// GCC 12 destroys a braced temporary in a co_await expression twice, so steps that are made there,
// and their arguments, are trivially destructible.
class Step {
public:
  virtual void list_needs(weft_need_visitor visit, void *context) const = 0;

  template <class Promise> void await_suspend(std::coroutine_handle<Promise> waiter) {
    waiter_ = waiter;
    waiter.promise().awaited = this;
  }
  static void await_resume() {}

protected:
  ~Step() = default;
  bool is_awaited() const { return static_cast<bool>(waiter_); }
  // The step may have been destroyed when this returns.
  void resume_waiter() { std::exchange(waiter_, {}).resume(); }

private:
  std::coroutine_handle<> waiter_;
};

// A coroutine. It runs as soon as it is called, and suspends only where it must wait.
// Its Task must be kept until it is done; awaiting the Task rethrows what the coroutine threw.
// A function that turns out to need no coroutine may return an empty Task, which is done.
class [[nodiscard]] Task {
public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct promise_type {
    struct Ending : std::suspend_always {
      // The callback may destroy this coroutine.
      static void await_suspend(Handle ended) noexcept {
        const promise_type &promise = ended.promise();
        if (promise.then != nullptr) promise.then(promise.then_argument);
      }
    };

    static void *operator new(std::size_t size) { return Pool::take(size); }
    static void operator delete(void *frame, std::size_t size) { Pool::give_back(frame, size); }
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    static std::suspend_never initial_suspend() { return {}; }
    static Ending final_suspend() noexcept { return {}; }
    static void return_void() {}
    void unhandled_exception() { error = std::current_exception(); }

    const Step *awaited = nullptr;
    void (*then)(void *) = nullptr;
    void *then_argument = nullptr;
    std::exception_ptr error;
  };

  explicit Task(Handle handle = {}) : handle_(handle) {}
  Task(Task &&other) noexcept : handle_(other.release()) {}
  Task &operator=(Task &&other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }
  Handle release() { return std::exchange(handle_, {}); }

  bool done() const { return !handle_ || handle_.done(); }

  // Rethrows what the coroutine threw, if anything. Only once it is done.
  void rethrow() const {
    if (handle_ && handle_.promise().error) std::rethrow_exception(handle_.promise().error);
  }

  // Sets the one callback for the end of a coroutine that is still running.
  void when_done(void (*callback)(void *), void *argument) const {
    handle_.promise().then = callback;
    handle_.promise().then_argument = argument;
  }
  void list_needs(weft_need_visitor visit, void *context) const {
    if (!done() && handle_.promise().awaited != nullptr)
      handle_.promise().awaited->list_needs(visit, context);
  }

  struct Awaiter final : Step {
    explicit Awaiter(const Task &awaited) : task(&awaited) {}
    bool await_ready() const { return task->done(); }
    void await_suspend(Handle waiter) {
      Step::await_suspend(waiter);
      task->when_done([](void *self) { static_cast<Awaiter *>(self)->resume_waiter(); }, this);
    }
    void await_resume() const { task->rethrow(); }
    void list_needs(weft_need_visitor visit, void *context) const override {
      task->list_needs(visit, context);
    }
    const Task *task;
  };
  Awaiter operator co_await() const { return Awaiter(*this); }

private:
  Handle handle_;
};

// Makes progress until the task is done, and rethrows what it threw.
inline void wait_for(const Task &task) {
  if (!task.done())
    wait_until([&] { return task.done(); },
               [&](weft_need_visitor visit, void *context) { task.list_needs(visit, context); });
  task.rethrow();
}

} // namespace weft
