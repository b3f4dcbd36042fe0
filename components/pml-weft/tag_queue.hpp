// A first-in, first-out queue that also finds its oldest member of any tag in constant time.
//
// Most searches end at the head, so members join the hash index only when one does not.
// The indexed members are always the oldest ones.
//
// The links are written by hand because members live in C structs of the caller's, which nobody
// constructs or destroys, and because order and index share them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::pml {

// A member. The queue sets all but `tag`.
struct Tagged {
  Tagged *previous, *next;
  Tagged *next_alike;     // Of the same tag.
  Tagged *previous_alike; // Likewise; in the oldest of a tag, the newest.
  Tagged *next_in_bucket; // Only in the oldest of a tag.
  std::int32_t tag;
  bool indexed;
};

class TagQueue {
public:
  bool empty() const { return head_ == nullptr; }
  std::size_t size() const { return size_; }
  Tagged *front() const { return head_; }

  void push_back(Tagged &member) {
    member.previous = tail_;
    member.next = nullptr;
    member.indexed = false;
    (tail_ != nullptr ? tail_->next : head_) = &member;
    tail_ = &member;
    ++size_;
  }

  void remove(Tagged &member) {
    (member.previous != nullptr ? member.previous->next : head_) = member.next;
    (member.next != nullptr ? member.next->previous : tail_) = member.previous;
    --size_;
    if (member.indexed) [[unlikely]]
      unindex(member);
  }

  void pop_front() {
    Tagged &first = *head_;
    head_ = first.next;
    (head_ != nullptr ? head_->previous : tail_) = nullptr;
    --size_;
    if (first.indexed) [[unlikely]]
      unindex(first);
  }

  // The oldest member of this tag, or null.
  Tagged *find(std::int32_t tag) {
    return head_ == nullptr || head_->tag == tag ? head_ : search(tag);
  }

private:
  Tagged *search(std::int32_t tag);
  Tagged *&entry(std::int32_t tag);
  void index_newcomers();
  void unindex(Tagged &member);

  Tagged *head_ = nullptr;
  Tagged *tail_ = nullptr;
  std::size_t size_ = 0;
  std::vector<Tagged *> buckets_; // A power of two of them.
};

} // namespace weft::pml
