#include "races.hpp"

namespace weft::check {

void Races::post(const Pattern &pattern, Position position, CallId call) {
  if (pattern.peer != WEFT_ANY_SOURCE) return;
  open_.try_emplace(pattern, position, call);
  last_posted_ = position;
}

void Races::cancel(const Pattern &pattern, Position position) {
  if (const auto found = open_.find(pattern);
      found != open_.end() && found->second.position == position)
    open_.erase(found);
}

// Any receive that completes may show that an earlier wildcard has been matched, since that would
// otherwise have taken its message.
void Races::complete(const Pattern &pattern, const Pattern &found, Position position, CallId call) {
  last_known_ = last_posted_;
  if (pattern.peer == WEFT_ANY_SOURCE) {
    contexts_[found.context].taken_by_wildcards.insert(found.peer);
    return;
  }
  if (found.peer == weft_self()) return; // The program knows when it sends to itself.
  for (const std::int32_t tag : {found.tag, WEFT_ANY_TAG})
    if (const auto wildcard = open_.find({found.context, WEFT_ANY_SOURCE, tag});
        wildcard != open_.end() && wildcard->second.position < position)
      contexts_[found.context].races.insert({wildcard->second.call, call, found.peer});
}

void Races::note_probe(std::uint64_t context) {
  contexts_[context].is_probed = true;
  last_known_ = last_posted_;
}

void Races::note_output() {
  if (const Position known = std::exchange(last_known_, 0); known != 0)
    std::erase_if(open_, [known](const auto &each) { return each.second.position <= known; });
}

void Races::conclude(std::uint64_t context) {
  const auto ended = contexts_.extract(context);
  if (ended.empty() || ended.mapped().is_probed) return;
  for (const Race &race : ended.mapped().races)
    if (!ended.mapped().taken_by_wildcards.contains(race.sender)) log_.add(race);
}

void Races::finish() {
  while (!contexts_.empty()) conclude(contexts_.begin()->first);
}

} // namespace weft::check
