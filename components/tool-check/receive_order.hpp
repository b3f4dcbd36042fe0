// Tells rank 0 of receives in the order in which they were matched, so that it can pair them with
// their sends. Of two receives that could take the same message, the one posted first has taken the
// earlier. They may complete in the other order, and then the later is held back.
#pragma once

#include "event_log.hpp"

namespace weft::check {

class ReceiveOrder {
public:
  struct Pattern {
    std::uint64_t context;
    weft_peer peer;   // May be WEFT_ANY_SOURCE.
    std::int32_t tag; // May be WEFT_ANY_TAG.
    auto operator<=>(const Pattern &) const = default;
  };

  explicit ReceiveOrder(EventLog &log) : log_(log) {}

  void post(const Pattern &pattern, Position position) { pending_.emplace(pattern, position); }
  // Call this for every posted receive that ends, and `add` for every one that has taken a message.
  void end(const Pattern &pattern, Position position) { pending_.erase({pattern, position}); }
  void add(const Received &received) { held_.emplace(received.position, received); }

  void release() {
    for (; !held_.empty() && !may_be_preceded(held_.begin()->second); held_.erase(held_.begin()))
      log_.add(held_.begin()->second);
  }

private:
  bool may_be_preceded(const Received &received) const {
    for (const weft_peer peer : {received.peer, WEFT_ANY_SOURCE})
      for (const std::int32_t tag : {received.tag, WEFT_ANY_TAG}) {
        const Pattern pattern{received.context, peer, tag};
        const auto first = pending_.lower_bound({pattern, 0});
        if (first != pending_.end() && first->first == pattern && first->second < received.position)
          return true;
      }
    return false;
  }

  EventLog &log_;
  std::set<std::pair<Pattern, Position>> pending_;
  std::map<Position, Received> held_;
};

} // namespace weft::check
