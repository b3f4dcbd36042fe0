#include "tag_queue.hpp"

#include <bit>

namespace weft::pml {

Tagged *TagQueue::search(std::int32_t tag) {
  constexpr std::size_t cheaper_to_scan = 8;
  if (size_ <= cheaper_to_scan) {
    Tagged *member = head_;
    while (member != nullptr && member->tag != tag) member = member->next;
    return member;
  }
  if (!tail_->indexed) index_newcomers();
  return entry(tag);
}

// The pointer to the oldest indexed member of a tag, or the null that ends the tag's bucket.
Tagged *&TagQueue::entry(std::int32_t tag) {
  constexpr std::uint32_t golden_ratio = 0x9E3779B9;
  // Programs often use consecutive tags, so those get neighbouring buckets, for the cache's sake.
  constexpr std::uint32_t run_length = 64;
  const auto bits = static_cast<std::uint32_t>(tag);
  const std::uint64_t hash = static_cast<std::uint32_t>(bits / run_length * golden_ratio);
  const std::size_t run_start = hash * buckets_.size() >> 32U;
  Tagged **link = &buckets_[(run_start + bits % run_length) & (buckets_.size() - 1)];
  while (*link != nullptr && (*link)->tag != tag) link = &(*link)->next_in_bucket;
  return *link;
}

void TagQueue::index_newcomers() {
  Tagged *first = tail_;
  if (size_ > buckets_.size()) {
    buckets_.assign(std::bit_ceil(2 * size_), nullptr);
    first = head_;
  } else if (!head_->indexed) {
    first = head_;
  } else {
    while (!first->previous->indexed) first = first->previous;
  }
  for (Tagged *member = first; member != nullptr; member = member->next) {
    member->indexed = true;
    member->next_alike = member->next_in_bucket = nullptr;
    Tagged *&oldest = entry(member->tag);
    if (oldest == nullptr) {
      oldest = member;
    } else {
      member->previous_alike = oldest->previous_alike;
      member->previous_alike->next_alike = member;
    }
    oldest->previous_alike = member;
  }
}

void TagQueue::unindex(Tagged &member) {
  Tagged *&oldest = entry(member.tag);
  if (oldest != &member) { // Only a cancel takes one out of turn.
    member.previous_alike->next_alike = member.next_alike;
    (member.next_alike != nullptr ? member.next_alike : oldest)->previous_alike =
        member.previous_alike;
  } else if (Tagged *successor = member.next_alike) {
    successor->previous_alike = member.previous_alike;
    successor->next_in_bucket = member.next_in_bucket;
    oldest = successor;
  } else {
    oldest = member.next_in_bucket;
  }
}

} // namespace weft::pml
