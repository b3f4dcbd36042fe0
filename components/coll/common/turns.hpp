// Lets coroutines use something one at a time, in the order in which they asked:
//
//   Turn turn(turns);
//   co_await turn; // It lasts until `turn` is destroyed.
#pragma once

#include <weft/task.hpp>

namespace weft {

class Turn;

class Turns {
public:
  bool idle() const { return first_ == nullptr; }

private:
  friend class Turn;
  Turn *first_ = nullptr, *last_ = nullptr;
};

class Turn final : public Step, private weft_task {
public:
  explicit Turn(Turns &turns) : weft_task{begin, nullptr}, turns_(turns) {
    (turns.idle() ? turns.first_ : turns.last_->behind_) = this;
    turns.last_ = this;
  }
  ~Turn() {
    turns_.first_ = behind_;
    if (behind_ != nullptr) weft_defer(behind_);
  }
  Turn(const Turn &) = delete;
  Turn &operator=(const Turn &) = delete;

  // Never ready, so as to learn whose turn this is.
  static bool await_ready() { return false; }
  bool await_suspend(Task::Handle holder) {
    holder_ = holder;
    Step::await_suspend(holder);
    return turns_.first_ != this;
  }

  // Those of the coroutine whose turn it is.
  void list_needs(weft_need_visitor visit, void *context) const override {
    const Step *ahead = turns_.first_->holder_.promise().awaited;
    if (ahead != turns_.first_) ahead->list_needs(visit, context);
  }

private:
  static void begin(weft_task *task) { static_cast<Turn *>(task)->resume_waiter(); }

  Turns &turns_;
  Turn *behind_ = nullptr;
  Task::Handle holder_;
};

} // namespace weft
