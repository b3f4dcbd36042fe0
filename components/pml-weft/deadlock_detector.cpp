#include "deadlock_detector.hpp"

#include <algorithm>
#include <span>

namespace weft::pml {
namespace {

// Drops the answer if the endpoint has a backlog, since it must not overtake sends that only wait
// for room. The initiator will search again.
void say_yes(Peer &asker, const wire::Question &question) {
  if (!asker.has_backlog()) asker.post(wire::Answer{question});
}

} // namespace

void DeadlockDetector::restart(Search &search, const wire::Question &question) {
  search.question = question;
  search.state = Search::State::fresh;
  search.askers.clear();
  search.tests_seen = 0;
  search.previous_activity = std::exchange(search.activity, std::nullopt);
  pending_.admit(search);
}

void DeadlockDetector::open(weft_peer suspect) {
  const wire::Question question{own_id(), environment_.id_of(suspect), ++last_serial_};
  find(question).suspect = suspect;
  restart(find(question), question);
}

void DeadlockDetector::on(Peer &from, const wire::Query &query) {
  if (query.initiator == own_id()) return say_yes(from, query);
  Search &search = find(query);
  if (query.serial > search.question.serial) restart(search, query);
  if (query.serial < search.question.serial) return;
  if (search.state == Search::State::confirmed) return say_yes(from, query);
  search.askers.push_back({from.number(), query.context});
  search.tests_seen = 0;
  pending_.admit(search);
}

void DeadlockDetector::on(Peer &from, const wire::Answer &answer) {
  Search &search = find(answer);
  if (answer.serial != search.question.serial || search.state != Search::State::asking) return;
  std::erase(search.awaited, from.number());
  if (search.needs_all) {
    ask_next(search);
    if (!search.awaited.empty()) return;
  }
  search.state = Search::State::answered;
  pending_.admit(search);
}

bool DeadlockDetector::is_suspect(const Search &search) const {
  return search.question.suspect == own_id() && search.question.initiator != own_id();
}

// Whether the wait cannot end while the members of this context are stuck.
bool DeadlockDetector::waits_within(const Stall::Blockers &blockers,
                                    std::uint64_t context_id) const {
  const weft_context *context = directory_.existing_context(context_id);
  if (context == nullptr) return false;
  std::vector<weft_peer> members(context->peers, context->peers + context->size);
  std::ranges::sort(members);
  const auto is_member = [&](weft_peer peer) { return std::ranges::binary_search(members, peer); };
  if (!blockers.all) return std::ranges::any_of(blockers.peers, is_member);
  return !(blockers.peers.empty() && blockers.contexts.empty()) &&
         std::ranges::all_of(blockers.peers, is_member) &&
         std::ranges::all_of(blockers.contexts, [&](const weft_context *other) {
           return std::all_of(other->peers, other->peers + other->size, is_member);
         });
}

void DeadlockDetector::answer_wildcard_queries(Search &search, const Stall &stall) {
  if (is_suspect(search) || search.askers.empty()) return;
  const Stall::Blockers blockers = stall.blockers();
  std::erase_if(search.askers, [&](const Asker &asker) {
    if (!waits_within(blockers, asker.context)) return false;
    search.activity = {stall.wait_number(), directory_.total(&weft_traffic::messages_sent)};
    if (search.activity == search.previous_activity)
      say_yes(directory_.peer(asker.peer), search.question);
    return true;
  });
}

void DeadlockDetector::forward_query(Search &search, const Stall &stall) {
  search.wait_number = stall.wait_number();
  search.state = Search::State::answered;
  if (is_suspect(search)) return;

  const Stall::Blockers blockers = stall.blockers();
  search.needs_all = blockers.all;
  search.awaited.clear();
  search.unasked.clear();
  for (const weft_context *context : blockers.contexts)
    for (const weft_peer peer : std::span(context->peers, context->size))
      if (peer != environment_.self()) search.unasked.emplace_back(peer, context->id);
  for (const weft_peer peer : blockers.peers) search.unasked.emplace_back(peer, wire::no_context);
  if (blockers.all && search.unasked.empty()) return;
  search.state = Search::State::asking;
  ask_next(search);
}

// Sends the next queries. If all must say yes, one busy process settles the matter. So only a few
// are asked at a time, which spares a large job the connections to all its ranks.
void DeadlockDetector::ask_next(Search &search) {
  constexpr std::size_t most_at_a_time = 64;
  for (; !search.unasked.empty() && (!search.needs_all || search.awaited.size() < most_at_a_time);
       search.unasked.pop_back()) {
    const auto [number, context] = search.unasked.back();
    search.awaited.push_back(number);
    // A peer that lets its link fill up is computing, and questions would only pile up.
    Peer &peer = directory_.peer(number);
    if (!peer.has_backlog()) peer.post(wire::Query{search.question, context});
  }
}

std::vector<weft_peer> DeadlockDetector::attend(const Stall &stall) {
  std::vector<weft_peer> deadlocked;
  pending_.for_each([&](Search &search) {
    // Keeps the search open until it is clear whether the program spins on tests. They are timed
    // only while a search is pending, so a loop of them looks like computing at first.
    if (stall.is_working() && !is_suspect(search) && ++search.tests_seen <= 8 * TestRhythm::enough)
      return;
    answer_wildcard_queries(search, stall);
    const bool is_own = search.question.initiator == own_id();
    if (search.state == Search::State::fresh && (is_own || !search.askers.empty()))
      forward_query(search, stall);
    // An older wait is another thread's. Waits are reported oldest first, so the one that this
    // search is about may follow.
    if (!stall.is_test() && stall.wait_number() < search.wait_number) return;
    pending_.remove(search);
    if (search.state != Search::State::answered || search.wait_number != stall.wait_number())
      return;
    search.state = Search::State::confirmed;
    if (is_own) deadlocked.push_back(search.suspect);
    for (const Asker &asker : search.askers) say_yes(directory_.peer(asker.peer), search.question);
  });
  return deadlocked;
}

} // namespace weft::pml
