#include "epoch_lock.hpp"

namespace weft::osc_message {
namespace {

constexpr std::chrono::milliseconds review_delay{10};

} // namespace

void EpochLock::request(int origin, bool exclusive) {
  waiters_.push_back({origin, exclusive});
  grant_in_order();
}

void EpochLock::release(int origin) {
  holders_.erase(origin);
  grant_in_order();
}

bool EpochLock::admit(const Waiter &waiter) {
  if (!holders_.empty() && (exclusive_ || waiter.exclusive)) return false;
  holders_.insert(waiter.origin);
  exclusive_ = waiter.exclusive;
  notifier_.grant(waiter.origin);
  return true;
}

void EpochLock::grant_in_order() {
  while (!waiters_.empty() && admit(waiters_.front())) waiters_.pop_front();
  if (waiters_.empty())
    review_.cancel();
  else if (!review_.running())
    review_.start(review_delay);
}

void EpochLock::review_waiters() {
  waiters_.remove_if([this](const Waiter &waiter) { return admit(waiter); });
  for (Waiter &waiter : waiters_) {
    if (is_held_by(waiter.named_holder)) continue;
    waiter.named_holder = *holders_.begin();
    notifier_.name_holder(waiter.origin, waiter.named_holder);
  }
}

} // namespace weft::osc_message
