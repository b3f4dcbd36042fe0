// A queue that allocates nothing. An object can stand in one queue of each Purpose, by deriving
// from QueueLink<Purpose>, and leaves that queue when either of the two is destroyed.
#pragma once

#include <boost/intrusive/list.hpp>

namespace weft::pml {

template <class Purpose>
using QueueLink =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Purpose>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, class Purpose> class IntrusiveQueue {
public:
  bool empty() const { return list_.empty(); }
  T &front() { return list_.front(); }
  T &back() { return list_.back(); }

  // One that is a member already keeps its place.
  void admit(T &member) {
    if (!static_cast<QueueLink<Purpose> &>(member).is_linked()) list_.push_back(member);
  }
  static void remove(QueueLink<Purpose> &member) { member.unlink(); }
  void move_to_back(T &member) {
    remove(member);
    list_.push_back(member);
  }

  // `visit` may remove the member that it is given.
  template <class Visit> void for_each(Visit visit) {
    for (auto next = list_.begin(); next != list_.end();) visit(*next++);
  }

private:
  boost::intrusive::list<T, boost::intrusive::base_hook<QueueLink<Purpose>>,
                         boost::intrusive::constant_time_size<false>>
      list_;
};

} // namespace weft::pml
