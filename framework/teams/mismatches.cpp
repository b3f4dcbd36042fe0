#include "framework/teams/mismatches.hpp"

#include "framework/endpoint/notices.hpp"
#include "framework/failures/failures.hpp"
#include "framework/progress/progress.hpp"
#include "framework/status/survey.hpp"

#include <weft/coll.h>
#include <weft/endpoint.h>
#include <weft/params.hpp>
#include <weft/peers.h>

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

namespace weft {

alignas(64) std::array<call_log::Record, 64> call_log::records;

namespace mismatches {

bool is_checking = false;
bool any_untaken = false;

namespace {

using call_log::records;

const Param<bool> wanted{"mpi_check_collectives", true,
                         "Stop ranks that disagree in a collective's kind, root, operation, count "
                         "or datatype."};

constexpr std::int64_t long_wait_ns = 500'000'000, patience_ns = 2'000'000'000;
constexpr std::int32_t no_call = -1;

// Asks a peer to compare these calls of one context with its own.
struct Digest {
  static constexpr notices::Kind kind = notices::Kind::digest;
  struct Entry {
    std::int32_t tag;
    std::uint32_t fingerprint;
  };
  std::uint64_t serial, context_id;
  std::int32_t pending_tag; // Of the call that the asker is in, or no_call.
  std::uint32_t is_waiting; // The asker wants an answer only if something differs, however late.
  std::array<Entry, records.size()> entries;
};

struct Answer {
  static constexpr notices::Kind kind = notices::Kind::answer;
  std::uint64_t serial;
  CallAccount side;
};

// A Digest that this rank has sent, and whose Answer it awaits.
struct Question {
  weft_peer peer;
  std::uint64_t context_id;
  std::vector<call_log::Record> own;
  std::shared_ptr<Mismatch> mismatch; // If a fingerprint has differed.
  std::int64_t deadline_ns;           // Zero for the question of a long wait.
};

using CallId = std::pair<std::uint64_t, std::int32_t>; // The context's id, and the tag.

// A call in which this rank has sent spoiled fingerprints.
struct SpoiledCall {
  CallId id;
  std::shared_ptr<Mismatch> mismatch;
  std::vector<std::pair<weft_peer, std::uint64_t>> askers; // With the serials of their questions.
};

struct State {
  std::uint64_t last_serial = 0, last_wait_number = 0;
  std::map<std::uint64_t, Question> questions; // By serial.
  std::map<CallId, std::shared_ptr<Mismatch>> untaken;
  std::deque<SpoiledCall> spoiled; // The latest first.
  // The digests in which nothing has differed yet.
  std::map<std::pair<weft_peer, std::uint64_t>, Digest> of_waiting_peers;
  std::set<std::uint64_t> suspect_contexts; // Each is asked about once.
  // A program that has had a mismatch as an error may go on, with logs that differ.
  bool has_seen_an_error = false;
};
State *state = nullptr;

// By id. A team may outlive the state.
auto &open_contexts = *new std::unordered_map<std::uint64_t, const weft_context *>;

bool is_member(weft_peer peer, std::uint64_t context_id) {
  const auto found = open_contexts.find(context_id);
  return found != open_contexts.end() &&
         std::ranges::count(std::span(found->second->peers, found->second->size), peer) != 0;
}

// ---- Answering ----

// This rank's record of a call, or null. The log may have overwritten it, so the copies that open
// questions keep are searched too.
const call_log::Record *record_of(std::uint64_t context_id, std::int32_t tag) {
  if (call_log::fingerprint_of(context_id, tag) != 0) return &call_log::place_for(context_id, tag);
  for (const auto &[serial, question] : state->questions)
    for (const call_log::Record &record : question.own)
      if (record.context_id == context_id && record.tag == tag) return &record;
  return nullptr;
}

// Answers those who have asked about a spoiled call, once this rank knows its cause.
void pass_on_causes() {
  for (SpoiledCall &call : state->spoiled)
    if (call.mismatch->is_explained)
      for (const auto &[asker, serial] : std::exchange(call.askers, {}))
        notices::post(asker, Answer{serial, call.mismatch->cause});
}

// Returns whether something differs.
bool answer(weft_peer asker, const Digest &digest) {
  const call_log::Record *first = nullptr;
  for (const auto &[tag, fingerprint] : digest.entries) {
    if (tag != digest.pending_tag && state->has_seen_an_error) continue;
    if (digest.is_waiting != 0 && failures::have_occurred) continue;
    const call_log::Record *own = record_of(digest.context_id, tag);
    if (own != nullptr && call_log::disagree(fingerprint, own->fingerprint) &&
        (first == nullptr || tag < first->tag))
      first = own;
  }
  const auto spoiled = std::ranges::find(
      state->spoiled, CallId(digest.context_id, digest.pending_tag), &SpoiledCall::id);
  if (first != nullptr) {
    notices::post(asker, Answer{digest.serial, CallAccount(*first)});
  } else if (digest.is_waiting == 0 && spoiled != state->spoiled.end()) {
    spoiled->askers.emplace_back(asker, digest.serial);
    pass_on_causes();
  } else if (digest.is_waiting == 0) {
    notices::post(asker, Answer{digest.serial});
  }
  state->has_seen_an_error |= digest.is_waiting == 0 && digest.pending_tag != no_call;
  return first != nullptr;
}

// Compares the saved digests again, since this rank may have made the call that a peer waits in
// only after that peer asked.
void answer_waiting_peers() {
  std::erase_if(state->of_waiting_peers,
                [](const auto &entry) { return answer(entry.first.first, entry.second); });
}

// ---- Asking ----

void conclude(std::uint64_t serial, CallAccount peers) {
  const auto asked = state->questions.extract(serial);
  if (asked.empty()) return;
  const auto &[peer, context_id, own, mismatch, deadline_ns] = asked.mapped();
  // Ranks that learn of a failure in different calls go on with different ones.
  if (!mismatch && (peers.fingerprint == 0 || failures::have_occurred)) return;
  if (peers.fingerprint == 0) peers.rank = weft_peer_rank(peer);
  const auto same_call = std::ranges::find(own, peers.tag, &call_log::Record::tag);
  const CallAccount own_side(same_call != own.end() ? *same_call : own.front());
  std::string text = mismatch_in_words(context_id, own_side, peers);
  if (!mismatch) weft_fatal("%s", text.c_str());
  mismatch->is_explained = true;
  mismatch->difference = difference_between(own_side, peers);
  mismatch->text = std::move(text);
  mismatch->cause = peers;
  pass_on_causes();
  if (mismatch->on_explained) std::exchange(mismatch->on_explained, nullptr)();
}

weft_task give_up_on_silent_peers{.run = [](weft_task *self) {
  std::vector<std::uint64_t> overdue;
  for (const auto &[serial, question] : state->questions) {
    if (question.deadline_ns == 0) continue;
    if (question.deadline_ns <= weft_now())
      overdue.push_back(serial);
    else
      weft_timer_start(self, patience_ns / 4);
  }
  for (const std::uint64_t serial : overdue) conclude(serial, {});
}};

void ask(weft_peer peer, std::uint64_t context_id, std::int32_t pending_tag, bool is_waiting,
         std::shared_ptr<Mismatch> mismatch = nullptr) {
  const bool only_pending = mismatch || state->has_seen_an_error;
  Digest digest{++state->last_serial, context_id, pending_tag, is_waiting};
  Question question{
      peer, context_id, {}, std::move(mismatch), is_waiting ? 0 : weft_now() + patience_ns};
  for (const call_log::Record &record : records) {
    if (record.fingerprint == 0 || record.context_id != context_id ||
        (only_pending && record.tag != pending_tag))
      continue;
    digest.entries[question.own.size()] = {record.tag, record.fingerprint};
    question.own.push_back(record);
  }
  if (question.own.empty()) return;
  state->questions.emplace(digest.serial, std::move(question));
  notices::post(peer, digest);
  if (is_waiting) return;
  weft_endpoint_interrupt(weft_endpoint_to(peer));
  weft_timer_start(&give_up_on_silent_peers, patience_ns / 4);
}

// Makes the fingerprint that this rank sends in a call differ from everybody's. Returns the call's
// new mismatch, or null if it was spoiled already.
std::shared_ptr<Mismatch> spoil(std::uint64_t context_id, std::int32_t tag) {
  if (std::exchange(call_log::place_for(context_id, tag).spoiled, UINT16_MAX) != 0) return nullptr;
  if (state->spoiled.size() == records.size()) state->spoiled.pop_back();
  state->spoiled.push_front({{context_id, tag}, std::make_shared<Mismatch>()});
  return state->spoiled.front().mismatch;
}

void on_digest(weft_peer from, const Digest &digest) {
  if (!answer(from, digest) && digest.is_waiting != 0)
    state->of_waiting_peers[{from, digest.context_id}] = digest;
}

void on_answer(weft_peer /*from*/, const Answer &given) { conclude(given.serial, given.side); }

// ---- Long waits ----

// The first peer of this job that a wait needs to take part in a collective.
std::optional<weft_need> collective_need_of(weft_waiter &waiter) {
  std::optional<weft_need> first;
  const auto visit = [](void *context, weft_need need) {
    auto &found = *static_cast<std::optional<weft_need> *>(context);
    const weft_transfer *transfer = need.transfer;
    const bool is_logged =
        transfer == nullptr || call_log::fingerprint_of(transfer->context->id, transfer->tag) != 0;
    if (!found && is_logged && need.deed == WEFT_DEED_TAKE_PART && need.peer >= 0 &&
        need.peer != weft_self() && !weft_peer_is_guest(need.peer))
      found = need;
  };
  if (waiter.needs != nullptr) waiter.needs(&waiter, visit, &first);
  return first;
}

// Asks about the latest call, which has the highest tag, on each context that holds the peer. This
// is for a wait through shared memory, which does not say which call it is in.
void ask_about_all_contexts(weft_peer peer) {
  std::map<std::uint64_t, std::int32_t> latest_tags;
  for (const call_log::Record &record : records)
    if (record.fingerprint != 0)
      latest_tags[record.context_id] = std::max(latest_tags[record.context_id], record.tag);
  for (const auto &[context_id, tag] : latest_tags)
    if (is_member(peer, context_id)) ask(peer, context_id, tag, true);
}

weft_task look_at_long_waits{.run = [](weft_task *) {
  answer_waiting_peers();
  bool has_asked = false;
  for (const progress::Wait *wait : progress::Wait::stalled()) {
    if (wait->number() <= state->last_wait_number || weft_now() - wait->since_ns() < long_wait_ns)
      continue;
    const std::optional<weft_need> need = collective_need_of(wait->waiter());
    if (!need) continue;
    if (!std::exchange(has_asked, true))
      std::erase_if(state->questions,
                    [](const auto &each) { return each.second.deadline_ns == 0; });
    state->last_wait_number = wait->number();
    if (const weft_transfer *transfer = need->transfer)
      ask(need->peer, transfer->context->id, transfer->tag, true);
    else
      ask_about_all_contexts(need->peer);
  }
  if (!has_asked) weft_found_nothing();
}};

void on_long_wait(weft_waiter &waiter) {
  if (!state->of_waiting_peers.empty() || collective_need_of(waiter))
    weft_timer_start(&look_at_long_waits, long_wait_ns);
}

} // namespace

void add_context(const weft_context &context) { open_contexts[context.id] = &context; }

void remove_context(const weft_context &context) { open_contexts.erase(context.id); }

void listen() {
  state = new State;
  records = {};
  is_checking = *wanted;
  notices::handle<Digest, on_digest>();
  notices::handle<Answer, on_answer>();
  if (is_checking) progress::observe_long_waits(on_long_wait);
}

void close() {
  progress::observe_long_waits(nullptr);
  weft_timer_cancel(&look_at_long_waits);
  weft_timer_cancel(&give_up_on_silent_peers);
  any_untaken = false;
  delete std::exchange(state, nullptr);
}

void note_wrong_amount(std::uint64_t context_id, std::int32_t tag) {
  if (call_log::fingerprint_of(context_id, tag) == 0) return;
  if (const std::shared_ptr mismatch = spoil(context_id, tag)) {
    mismatch->is_explained = true;
    mismatch->cause = CallAccount(call_log::place_for(context_id, tag));
    mismatch->cause.got_wrong_amount = true;
  }
}

std::shared_ptr<Mismatch> take(std::uint64_t context_id, std::int32_t tag) {
  const auto taken = state->untaken.extract({context_id, tag});
  any_untaken = !state->untaken.empty();
  return taken.empty() ? nullptr : taken.mapped();
}

void look_for_leftovers() {
  if (std::ranges::none_of(records, &call_log::Record::fingerprint)) return;
  progress::poll_while_busy();
  std::set<std::pair<weft_peer, std::uint64_t>> senders;
  const auto inflow = [&](const weft_inflow &flow) {
    if (flow.unexpected != 0 &&
        call_log::fingerprint_of(flow.context->id, flow.first_unexpected_tag) != 0)
      senders.emplace(flow.peer, flow.context->id);
  };
  status::Survey{inflow}.run();
  for (const auto &[peer, context_id] : senders)
    if (!weft_peer_is_guest(peer)) ask(peer, context_id, no_call, false);
}

void await_answers() {
  weft_waiter waiter{.done = [](weft_waiter *) {
    return std::ranges::all_of(state->questions,
                               [](const auto &each) { return each.second.deadline_ns == 0; });
  }};
  answer_waiting_peers();
  if (!waiter.done(&waiter)) weft_wait(&waiter);
}

} // namespace mismatches
} // namespace weft

uint32_t weft_coll_fingerprint(const weft_context *context, int32_t tag) {
  return weft::call_log::fingerprint_to_send(context->id, tag);
}

void weft_coll_compare(const weft_context *context, int32_t tag, weft_peer peer, uint32_t peers) {
  using namespace weft;
  using namespace mismatches;
  const std::uint32_t own = call_log::fingerprint_of(context->id, tag);
  if (call_log::disagree(own, peers)) {
    const std::shared_ptr mismatch = spoil(context->id, tag);
    if (!mismatch) return;
    state->untaken[{context->id, tag}] = mismatch;
    any_untaken = true;
    ask(peer, context->id, tag, false, mismatch);
    state->has_seen_an_error = true;
  } else {
    weft_coll_compare_ended(context, peer, own, peers);
  }
}

void weft_coll_compare_ended(const weft_context *context, weft_peer peer, uint32_t own,
                             uint32_t peers) {
  using namespace weft::mismatches;
  namespace bits = weft::call_log::bits;
  const bool histories_differ =
      (own & peers & bits::mark) != 0 && ((own ^ peers) & bits::history) != 0;
  if ((histories_differ || weft::call_log::disagree(own, peers)) && !weft_peer_is_guest(peer) &&
      state->suspect_contexts.insert(context->id).second)
    ask(peer, context->id, no_call, false);
}
