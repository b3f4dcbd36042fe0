// The lock of MPI_Win_lock on one rank's memory. That rank manages it.
//
// Origins get it in the order in which they asked, so that readers cannot starve a writer. But a
// reader that has waited a while joins the other readers, who may be waiting for it.
#pragma once

#include <weft/progress.hpp>

#include <list>
#include <set>

namespace weft::osc_message {

class EpochLock {
public:
  class Notifier {
  public:
    virtual void grant(int origin) = 0;
    // Tells a waiting origin who holds the lock, for hang reports.
    virtual void name_holder(int origin, int holder) = 0;

  protected:
    ~Notifier() = default;
  };

  explicit EpochLock(Notifier &notifier) : notifier_(notifier) {}

  bool is_held_by(int origin) const { return holders_.contains(origin); }
  void request(int origin, bool exclusive);
  void release(int origin);

private:
  struct Waiter {
    int origin;
    bool exclusive;
    int named_holder = -1;
  };

  bool admit(const Waiter &waiter);
  void grant_in_order();
  void review_waiters();

  Notifier &notifier_;
  std::set<int> holders_;
  bool exclusive_ = false; // How the lock is held, if it is.
  std::list<Waiter> waiters_;
  Timer<EpochLock, &EpochLock::review_waiters> review_{*this};
};

} // namespace weft::osc_message
