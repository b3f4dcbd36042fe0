#include "lock.hpp"

namespace weft::osc_message {
namespace {

constexpr std::chrono::milliseconds review_delay{10};

} // namespace

void Lock::request(int origin, bool exclusive) {
  line_.push_back({origin, exclusive});
  serve_line();
}

void Lock::release(int origin) {
  holders_.erase(origin);
  serve_line();
}

bool Lock::admit(const Waiter &waiter) {
  if (!holders_.empty() && (exclusive_ || waiter.exclusive)) return false;
  holders_.insert(waiter.origin);
  exclusive_ = waiter.exclusive;
  keeper_.grant(waiter.origin);
  return true;
}

void Lock::serve_line() {
  while (!line_.empty() && admit(line_.front())) line_.pop_front();
  if (line_.empty())
    review_.cancel();
  else if (!review_.running())
    review_.start(review_delay);
}

void Lock::review_line() {
  line_.remove_if([this](const Waiter &waiter) { return admit(waiter); });
  for (Waiter &waiter : line_) {
    if (is_held_by(waiter.named_holder)) continue;
    waiter.named_holder = *holders_.begin();
    keeper_.name_holder(waiter.origin, waiter.named_holder);
  }
}

} // namespace weft::osc_message
