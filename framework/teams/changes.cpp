#include "framework/teams/changes.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/base/params/params.hpp"
#include "framework/endpoint/notices.hpp"
#include "framework/job/cards.hpp"
#include "framework/job/fields.hpp"
#include "framework/teams/call_log.hpp"

#include <weft/endpoint.h>
#include <weft/report.h>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <map>
#include <utility>

namespace weft::changes {
namespace {

// The parameters that can change and are not at their defaults.
struct Values {
  std::uint64_t fingerprint;  // Zero if there is none.
  std::array<char, 512> text; // For a message; cut short if need be.
};

// "From this call on that context, I have these values." Calls are counted from 1.
struct Notice {
  static constexpr notices::Kind kind = notices::Kind::change;
  std::uint64_t context, call;
  Values values;
};

struct PeerNotice {
  weft_peer peer;
  Notice notice;
};

// What this process remembers of one team.
struct TeamRecord : CallCounter {
  std::uint64_t changes_seen;
  std::int32_t tag_mask;
  std::uint64_t context;
  std::map<std::uint64_t, Values> history; // By the first call that had them.
  std::list<TeamRecord>::iterator place;
};

// A notice can arrive after its team has been freed, so the latest freed teams keep their records.
constexpr std::size_t most_freed_records = 256;

struct State {
  std::uint64_t changes_at_start_up = 0;
  Values at_start_up{};
  std::list<TeamRecord> live, freed; // The latest first.
  std::vector<PeerNotice> early;     // Received, for calls that this process has yet to make.
};
// Never destroyed, since a program may use MPI while it exits.
State &state = *new State;

Values current_values() {
  params::Texts lines;
  for (const loader::Component *component : loader::in_use("coll"))
    for (const auto &[name, parameter] : params::parameters())
      if (parameter.live && parameter.unanimous && parameter.value != parameter.initial &&
          parameter.owner == "coll_" + component->name)
        lines.push_back(fmt::format("{}={}", name, parameter.domain.format(parameter.value)));
  const std::string text = lines.empty() ? "the defaults" : params::join(lines, " and ");
  Values values{.fingerprint = lines.empty() ? 0 : job::fingerprint(text)};
  text.copy(values.text.data(), values.text.size() - 1);
  return values;
}

// The bits to flip in a call's tag. One is a high bit, so that the tag cannot become that of a call
// made at about the same time.
std::int32_t tag_mask_of(const Values &values) {
  constexpr std::uint64_t high_bit = 1U << 28U;
  if (values.fingerprint == 0) return 0;
  return static_cast<std::int32_t>(high_bit + values.fingerprint % high_bit);
}

const Values &values_at(const TeamRecord &record, std::uint64_t call) {
  const auto later = record.history.upper_bound(call);
  return later == record.history.begin() ? state.at_start_up : std::prev(later)->second;
}

// Returns false if the notice is for another context, or for a call that is yet to come.
bool check(const TeamRecord &record, const PeerNotice &item) {
  const Notice &notice = item.notice;
  if (notice.context != record.context || notice.call > record.calls) return false;
  const Values &own = values_at(record, notice.call);
  if (own.fingerprint != notice.values.fingerprint)
    weft_fatal("in one collective call, %s has %s, while %s has %s; write such a parameter on all "
               "ranks between the same two collectives, with none pending",
               job::describe(item.peer).c_str(), notice.values.text.data(),
               job::describe(weft_self()).c_str(), own.text.data());
  return true;
}

void receive(weft_peer from, const Notice &notice) {
  PeerNotice item{.peer = from, .notice = notice};
  item.notice.values.text.back() = '\0';
  const auto checks = [&item](const TeamRecord &record) { return check(record, item); };
  if (std::ranges::any_of(state.live, checks) || std::ranges::any_of(state.freed, checks)) return;
  state.early.push_back(item);
  for (TeamRecord &record : state.live) record.quiet_at = CallCounter().quiet_at;
}

// Sends a notice if the values have changed, and checks the notices that came early. After any
// write, a team's first call sends one even for unchanged values, since a connected job's may
// differ.
void catch_up(TeamRecord &record, const weft_team &team) {
  if (std::exchange(record.changes_seen, params::change_count) != params::change_count) {
    const Values values = current_values();
    if (record.calls == 1 || values.fingerprint != values_at(record, record.calls).fingerprint) {
      record.history[record.calls] = values;
      record.tag_mask = tag_mask_of(values);
      const weft_peer next = weft_team_peer(&team, (team.rank + 1) % team.size);
      notices::post(next, Notice{record.context, record.calls, values});
    }
  }
  std::erase_if(state.early, [&record](const PeerNotice &item) { return check(record, item); });
}

} // namespace

void listen() {
  state.changes_at_start_up = params::change_count;
  state.at_start_up = current_values();
  state.freed.clear();
  state.early.clear();
  notices::handle<Notice, receive>();
}

CallCounter *join(const weft_team &team) {
  state.live.push_front(
      {{}, state.changes_at_start_up, tag_mask_of(state.at_start_up), team.context->id});
  state.live.front().place = state.live.begin();
  return &state.live.front();
}

void attend_to(weft_coll_call &call, CallCounter &joined) {
  auto &record = static_cast<TeamRecord &>(joined);
  catch_up(record, *call.team);
  if (record.tag_mask != 0) {
    call_log::retag(call.team->context->id, call.tag, call.tag ^ record.tag_mask);
    call.tag ^= record.tag_mask;
  } else if (state.early.empty()) {
    record.quiet_at = record.changes_seen;
  }
}

void leave(CallCounter *joined) {
  state.freed.splice(state.freed.begin(), state.live, static_cast<TeamRecord *>(joined)->place);
  if (state.freed.size() > most_freed_records) state.freed.pop_back();
}

} // namespace weft::changes
