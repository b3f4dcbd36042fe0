// Lets coroutines use something one at a time, in the order in which they asked:
//
//   Turn turn(turns);
//   co_await turn; // The turn lasts until this object is destroyed.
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

  // Never ready, so that await_suspend() always records the coroutine.
  static bool await_ready() { return false; }
  bool await_suspend(Task::Handle holder) {
    holder_ = holder;
    Step::await_suspend(holder);
    return turns_.first_ != this;
  }

  // A waiting coroutine needs whatever the one whose turn it is needs.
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
