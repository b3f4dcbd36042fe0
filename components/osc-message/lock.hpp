// The lock on one rank's memory, which that rank keeps.
//
// Origins get it in the order in which they asked, so that readers cannot starve a writer. But a
// reader that has waited a while joins the other readers, who may be waiting for it.
#pragma once

#include <weft/progress.hpp>

#include <list>
#include <set>

namespace weft::osc_message {

class Lock {
public:
  class Keeper {
  public:
    virtual void grant(int origin) = 0;
    // For the origin's reports of what it waits for.
    virtual void name_holder(int origin, int holder) = 0;

  protected:
    ~Keeper() = default;
  };

  explicit Lock(Keeper &keeper) : keeper_(keeper) {}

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
  void serve_line();
  void review_line();

  Keeper &keeper_;
  std::set<int> holders_;
  bool exclusive_ = false; // Of the holders, if there are any.
  std::list<Waiter> line_;
  Timer<Lock, &Lock::review_line> review_{*this};
};

} // namespace weft::osc_message
