#include "tools/weft_coll_check/spy.hpp"

#include "framework/base/loader/loader.hpp"
#include "tools/weft_coll_check/verdict.hpp"

#include <weft/coll.h>
#include <weft/endpoint.h>
#include <weft/peers.h>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

namespace weft::coll_check::spy {
namespace {

// Weft's lock guards all of these, since it is held in every call of a component.
weft_coll real;
Tally own_tally;
bool is_counting = true;
bool awaits_lender = false;
weft_team *reversed_part = nullptr;

// Holds Weft's lock, for the functions that the program calls.
struct Locked {
  Locked() { weft_start(); }
  Locked(const Locked &) = delete;
  Locked &operator=(const Locked &) = delete;
  ~Locked() { weft_stop(); }
};

// ---- All members choose alike ----
//
// Ranks that chose differently would hang. So each tells rank 0 of every choice, which compares
// them while it waits.

constexpr weft_handler_id choice_handler = 250;

// Names one offer, in the same way on all members.
struct Offer {
  std::uint64_t context;
  weft_peer lowest_member; // The parts of a split communicator have one context id.
  std::int32_t tag;        // Negative for `join`.
  std::int64_t number;     // Among the offers with that tag.
  auto operator<=>(const Offer &) const = default;
};

struct Choice {
  Offer offer;
  weft_peer chooser;
  std::int32_t takes;
};

weft_turn compare_choice(weft_peer /*from*/, const void *message, std::size_t /*size*/) {
  static std::map<Offer, Choice> first_choices;
  Choice choice{};
  std::memcpy(&choice, message, sizeof choice);
  const Choice &first = first_choices.try_emplace(choice.offer, choice).first->second;
  if (first.takes != choice.takes)
    fail(fmt::format("rank {} takes a {} that rank {} declines; all members must choose alike",
                     (first.takes != 0 ? first : choice).chooser,
                     choice.offer.tag < 0 ? "team" : "call",
                     (first.takes != 0 ? choice : first).chooser));
  return WEFT_TURN_GOES_ON;
}

weft_peer lowest_member(const weft_team &team) {
  weft_peer lowest = team.own_side != nullptr ? lowest_member(*team.own_side) : INT32_MAX;
  for (int rank = 0; rank < team.size; ++rank)
    lowest = std::min(lowest, weft_team_peer(&team, rank));
  return lowest;
}

void announce_choice(const weft_team &team, std::int32_t tag, bool takes) {
  // A part of a team has the whole's context and tags, so nothing would tell their calls apart.
  if (team.context_ranks != nullptr) return;
  static std::map<Offer, std::int64_t> offers_so_far;
  Offer offer{team.context->id, lowest_member(team), tag, 0};
  offer.number = offers_so_far[offer]++;
  const Choice choice{offer, weft_self(), takes ? 1 : 0};
  weft_endpoint_post(weft_endpoint_to(0), choice_handler, &choice, sizeof choice, nullptr, 0, 0,
                     nullptr);
}

// ---- What must not communicate ----

std::uint64_t messages_sent() {
  std::uint64_t count = 0;
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer)
    count += weft_endpoint_to(peer)->messages_sent + weft_endpoint_to(peer)->backlog_length;
  return count;
}

void require_silence(std::uint64_t sent_before, const char *function) {
  if (messages_sent() != sent_before)
    fail(fmt::format("{} has sent a message, though it must not communicate", function));
}

weft_result join(weft_team *team, void **state) {
  if (std::exchange(awaits_lender, false)) {
    std::vector<std::int32_t> ranks(team->size);
    std::iota(ranks.rbegin(), ranks.rend(), 0);
    reversed_part = weft_team_select(team, ranks.data(), team->size);
  }
  const std::uint64_t sent = messages_sent();
  const weft_result result = real.join != nullptr ? real.join(team, state) : WEFT_OK;
  require_silence(sent, "join");
  announce_choice(*team, -1, result == WEFT_OK);
  return result;
}

void leave(void *state) {
  const std::uint64_t sent = messages_sent();
  if (real.leave != nullptr) real.leave(state);
  require_silence(sent, "leave");
}

void forget(void *state, std::int32_t tag) {
  const std::uint64_t sent = messages_sent();
  if (real.forget != nullptr) real.forget(state, tag);
  require_silence(sent, "forget");
}

// ---- The life of a call ----

struct Watched {
  void (*callers_done)(weft_coll_call *);
  bool is_pending;
};
std::map<const weft_coll_call *, Watched> watched_calls;

void done(weft_coll_call *call) {
  const auto found = watched_calls.find(call);
  if (found == watched_calls.end()) fail("`done` was called with a copy of the call");
  if (!std::exchange(found->second.is_pending, false))
    fail("`done` was called twice, or for a call that start had not left pending");
  found->second.callers_done(call);
}

void check_needs(const weft_coll_call &call) {
  if (call.needs == nullptr) fail("start has left the call pending without setting `needs`");
  const auto check = [](void * /*context*/, weft_need need) {
    if (need.transfer == nullptr && (need.peer < 0 || need.peer >= weft_peer_count()))
      fail(fmt::format("`needs` names {}, which is no peer", need.peer));
  };
  call.needs(&call, check, nullptr);
}

weft_result start(weft_coll_call *call, void *state) {
  if (reversed_part != nullptr && call->team->context != reversed_part->context) {
    call->team = reversed_part;
    call->depth = 0;
    return weft_coll_start(call);
  }
  // The spy's `done` stays in the call to catch a second use, and a persistent call comes again.
  Watched &watched = watched_calls[call];
  if (call->done != done) watched.callers_done = std::exchange(call->done, done);
  watched.is_pending = false;
  call->needs = nullptr;
  const weft_team &team = *call->team;
  const std::int32_t tag = call->tag;

  const std::uint64_t sent = messages_sent();
  note_inside_start(true);
  const weft_result result = real.start(call, state);
  note_inside_start(false);

  if (result == WEFT_DECLINED) {
    require_silence(sent, "a start that declines");
    call->done = watched.callers_done;
  }
  watched.is_pending = result == WEFT_PENDING;
  if (watched.is_pending) check_needs(*call);
  if (is_counting) ++own_tally.offered;
  if (is_counting && result != WEFT_DECLINED) ++own_tally.taken;
  announce_choice(team, tag, result != WEFT_DECLINED);
  return result;
}

const weft_coll interface { sizeof(weft_coll), join, leave, start, forget };

} // namespace

void install(const std::string &component) {
  const Locked locked;
  std::string others;
  for (const loader::Component *each : loader::in_use("coll")) {
    others += ' ' + each->name;
    if (each->name != component) continue;
    real = each->interface<weft_coll>();
    // A team reads these two at its first call.
    auto *record = const_cast<loader::Component *>(each); // NOLINT(*-cast)
    record->description.interface = &interface;
    record->priority = INT32_MAX;
    weft_endpoint_handle(choice_handler, compare_choice, WEFT_HANDLE_ANYWHERE);
    return;
  }
  for (const loader::Component *each : loader::passed_over("coll"))
    if (each->name == component)
      throw std::runtime_error(fmt::format("coll {} is not in use: {}", component, each->reason));
  throw std::runtime_error(
      fmt::format("there is no weft_coll_{}.so; give its folder with --mca component_path, or name "
                  "one of:{}",
                  component, others));
}

Tally tally() { return own_tally; }

void borrow_next_context() { awaits_lender = true; }

void return_context() {
  const Locked locked;
  weft_team_free(std::exchange(reversed_part, nullptr));
}

void set_counting(bool counts) { is_counting = counts; }

} // namespace weft::coll_check::spy
