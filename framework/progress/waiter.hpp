// A weft_waiter made of two lambdas.
#pragma once

#include "framework/progress/progress.hpp"

namespace weft::progress {

// `done()` and `needs(visit, context)` are as in weft_waiter.
template <class Done, class Needs> class Waiter : public weft_waiter {
public:
  Waiter(Done is_done, Needs list_needs, bool any_need_suffices = false)
      : weft_waiter{[](weft_waiter *self) { return static_cast<Waiter *>(self)->done_(); },
                    [](weft_waiter *self, weft_need_visitor visit, void *context) {
                      static_cast<Waiter *>(self)->needs_(visit, context);
                    },
                    any_need_suffices},
        done_(is_done), needs_(list_needs) {}

  void wait() { wait_until(*this, done_); }
  [[gnu::always_inline]] bool test() { return test_once(*this, done_); }

private:
  Done done_;
  Needs needs_;
};

} // namespace weft::progress
