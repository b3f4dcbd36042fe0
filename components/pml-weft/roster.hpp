// An intrusive queue. An object can stand in one Roster of each Purpose, by deriving from
// Place<Purpose>, and leaves it when either of the two is destroyed.
#pragma once

namespace weft::pml {

template <class Purpose> class Place {
public:
  Place() = default;
  Place(const Place &) = delete;
  Place &operator=(const Place &) = delete;
  ~Place() { leave(); }

private:
  template <class, class> friend class Roster;

  void leave() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

  Place *previous_ = this;
  Place *next_ = this;
};

template <class T, class Purpose> class Roster {
public:
  Roster() = default;
  ~Roster() {
    while (!empty()) ends_.next_->leave();
  }

  bool empty() const { return ends_.next_ == &ends_; }
  T &front() const { return static_cast<T &>(*ends_.next_); }

  static bool contains(const Place<Purpose> &member) { return member.next_ != &member; }
  static void remove(Place<Purpose> &member) { member.leave(); }

  // One that is a member already moves to the back.
  void push_back(Place<Purpose> &member) {
    member.leave();
    member.previous_ = ends_.previous_;
    member.next_ = &ends_;
    ends_.previous_->next_ = &member;
    ends_.previous_ = &member;
  }

  // One that is a member already keeps its place.
  void admit(Place<Purpose> &member) {
    if (!contains(member)) push_back(member);
  }

  // `visit` may remove the member that it is given.
  template <class Visit> void for_each(Visit visit) const {
    for (Place<Purpose> *place = ends_.next_, *next = nullptr; place != &ends_; place = next) {
      next = place->next_;
      visit(static_cast<T &>(*place));
    }
  }

private:
  Place<Purpose> ends_;
};

} // namespace weft::pml
