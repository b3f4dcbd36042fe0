#include "races.hpp"

namespace weft::check {

void Races::post(const Pattern &pattern, Position position, CallId call) {
  constexpr std::size_t most_open = 4096; // Further ones go unchecked.
  last_posted_ = position;
  if (pattern.peer != WEFT_ANY_SOURCE) return;
  ++contexts_[pattern.context].incomplete_wildcards;
  if (open_.size() < most_open) open_.try_emplace(pattern, Wildcard{position, call});
}

// Null unless that receive is an open wildcard.
Races::Wildcard *Races::open_at(const Pattern &pattern, Position position) {
  const auto found = open_.find(pattern);
  return found != open_.end() && found->second.position == position ? &found->second : nullptr;
}

void Races::cancel(const Pattern &pattern, Position position) {
  if (open_at(pattern, position) != nullptr) open_.erase(pattern);
}

// Any receive that completes may show that an earlier wildcard has been matched, since that would
// otherwise have taken its message.
void Races::complete(const Pattern &pattern, const Pattern &found, Position position, CallId call) {
  last_known_ = last_posted_;
  if (pattern.peer == WEFT_ANY_SOURCE) {
    Context &context = contexts_[found.context];
    context.taken_by_wildcards[found.peer] = {found.tag, call};
    context.incomplete_wildcards -= std::min<std::size_t>(context.incomplete_wildcards, 1);
    if (position == last_posted_) return cancel(pattern, position);
    if (Wildcard *wildcard = open_at(pattern, position)) wildcard->last_rival = last_posted_;
    return;
  }
  if (found.peer == weft_self()) return; // The program knows when it sends to itself.
  for (const std::int32_t tag : {found.tag, WEFT_ANY_TAG}) {
    const auto open = open_.find({found.context, WEFT_ANY_SOURCE, tag});
    if (open != open_.end() && open->second.position < position &&
        position <= open->second.last_rival)
      contexts_[found.context].races.insert({open->second.call, call, found.peer});
  }
}

std::optional<CallId> Races::wildcard_that_took(const Pattern &awaited) const {
  for (const std::int32_t tag : {awaited.tag, WEFT_ANY_TAG})
    if (const auto open = open_.find({awaited.context, WEFT_ANY_SOURCE, tag});
        open != open_.end() && open->second.last_rival == UINT64_MAX)
      return open->second.call;
  const auto context = contexts_.find(awaited.context);
  if (context == contexts_.end()) return std::nullopt;
  const auto taken = context->second.taken_by_wildcards.find(awaited.peer);
  if (taken == context->second.taken_by_wildcards.end()) return std::nullopt;
  const auto [tag, call] = taken->second;
  return awaited.tag == WEFT_ANY_TAG || awaited.tag == tag ? std::optional(call) : std::nullopt;
}

void Races::note_probe(const Pattern &found, std::optional<CallId> wildcard) {
  Context &context = contexts_[found.context];
  context.is_probed = true;
  if (wildcard) context.taken_by_wildcards[found.peer] = {found.tag, *wildcard};
  last_known_ = last_posted_;
}

void Races::note_visible_call() {
  if (const Position known = std::exchange(last_known_, 0); known != 0)
    std::erase_if(open_, [known](const auto &each) { return each.second.position <= known; });
}

void Races::conclude(std::uint64_t id) {
  const auto ended = contexts_.extract(id);
  if (ended.empty()) return;
  const Context &context = ended.mapped();
  if (context.is_probed || context.incomplete_wildcards != 0) return;
  for (const Race &race : context.races)
    if (!context.taken_by_wildcards.contains(race.sender)) log_.add(race);
}

void Races::finish() {
  while (!contexts_.empty()) conclude(contexts_.begin()->first);
}

} // namespace weft::check
