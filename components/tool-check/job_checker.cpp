#include "job_checker.hpp"

#include <weft/peers.h>

#include <fmt/core.h>

#include <algorithm>

namespace weft::check {
namespace {

using Role = Replay::Needs::Role;

// Null if the two agree, or if either rank has no such data.
const char *difference_between(const Amount &one, const Amount &other) {
  if (one.type == 0 || other.type == 0) return nullptr;
  if (one.size != other.size) return "a collective is given different amounts of data";
  return one.has_same_types(other) ? nullptr : "a collective is given different datatypes";
}

// The number that, multiplied by this odd one, gives 1 modulo 2 to the 64. By Newton's method.
std::uint64_t inverse_of(std::uint64_t odd) {
  std::uint64_t inverse = odd;
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

} // namespace

// ---- Messages ----

void JobChecker::on(weft_peer rank, const Sent &sent) {
  const StreamId id{sent.context, rank, sent.peer, sent.tag};
  if (sent.is_synchronous) sent_to_synchronously_.insert(sent.peer);
  streams_[id].sends.push_back(sent);
  match(id);
}

void JobChecker::on(weft_peer rank, const Received &received) {
  const StreamId id{received.context, received.peer, rank, received.tag};
  streams_[id].receives.push_back(received);
  match(id);
}

Party JobChecker::sender_of(const StreamId &id, const Sent &sent) const {
  return {id.sender, sent.call,
          fmt::format("sends {} to rank {} with tag {}", findings_.in_words(id.sender, sent.amount),
                      id.receiver, id.tag)};
}

void JobChecker::match(const StreamId &id) {
  const auto stream = streams_.find(id);
  auto &[sends, receives] = stream->second;
  if (sends.empty() || receives.empty()) return;
  const Sent sent = sends.front();
  const Received received = receives.front();
  sends.pop_front();
  receives.pop_front();
  if (sends.empty() && receives.empty()) streams_.erase(stream);

  // Threads that share a stream may be logged in another order than they were matched in.
  const bool is_sure = sent.amount.size == received.amount.size &&
                       !untracked_contexts_.contains(id.context) &&
                       !threaded_.contains(id.sender) && !threaded_.contains(id.receiver);
  if (is_sure && !sent.amount.has_same_types(received.amount))
    findings_.add(Check::type_mismatch, "a message is received as another type than it was sent as",
                  {sender_of(id, sent),
                   {id.receiver, received.call,
                    "receives it into " + findings_.in_words(id.receiver, received.amount)}});

  // A nondeterministic match binds neither side in the replay: without buffering, the receive might
  // have taken the message that blocks.
  const auto only = [&](Replay::Start start) {
    return is_sure && !received.is_nondeterministic
               ? std::make_shared<std::vector<Replay::Start>>(1, start)
               : nullptr;
  };
  const Replay::Start send{id.sender, sent.position}, receive{id.receiver, received.position};
  // An empty send needs no receive: no MPI makes it wait, and programs that pass tokens rely on it.
  replay_.add(send, {sent.amount.size != 0 ? only(receive) : nullptr, Role::send, sent.call});
  replay_.add(receive, {only(send), Role::receive, received.call});
}

// A synchronous send tells its sender of a match, which may be what orders the two messages. So may
// another thread of the receiver.
void JobChecker::report_races() {
  for (const auto &[rank, race] : races_)
    if (!sent_to_synchronously_.contains(rank) && !threaded_.contains(rank))
      findings_.add(
          Check::message_race,
          "a receive from any source could take the message that a later receive needs",
          {{rank, race.wildcard, "receives from any source"},
           {rank, race.named, fmt::format("receives from rank {} of the job", race.sender)}});
}

// ---- Collectives ----

Party JobChecker::party_of(const Part &part) const {
  const auto &[rank, event] = part;
  std::string detail;
  const auto append = [&](const std::string &words) {
    detail += (detail.empty() ? "" : ", ") + words;
  };
  if (event.sent.type != 0) append("sends " + findings_.in_words(rank, event.sent));
  if (event.received.type != 0) append("receives " + findings_.in_words(rank, event.received));
  if (event.operation != 0) append("with " + findings_.text(rank, event.operation));
  if (event.root != WEFT_NO_RANK) append(fmt::format("root {}", event.root));
  return {rank, event.call, detail};
}

void JobChecker::compare(const Part &first, const Part &other) {
  const Collective &one = first.event, &two = other.event;
  const char *problem = nullptr;
  for (const Amount &amount : {one.sent, one.received})
    for (const Amount &others : {two.sent, two.received})
      if (problem == nullptr) problem = difference_between(amount, others);
  if (findings_.text(first.rank, one.operation) != findings_.text(other.rank, two.operation))
    problem = "a collective is given different operations";
  if (one.root != two.root) problem = "a collective is given different roots";
  if (one.kind != two.kind) problem = "ranks make different collective calls";
  if (problem == nullptr) return;
  std::vector parties{party_of(first)};
  if (other.rank != first.rank) parties.push_back(party_of(other));
  findings_.add(Check::collective_mismatch, problem, parties);
  // The ranks' later calls are then out of step, which says nothing new.
  if (one.kind != two.kind) mismatched_contexts_.insert(one.id.context);
}

void JobChecker::compare_balances(const std::vector<Part> &parts) {
  std::uint64_t sizes = 0, types = 0;
  bool knows_types = true;
  for (const auto &[rank, event] : parts) {
    sizes += event.balance_of_sizes;
    types += event.balance_of_types;
    knows_types &= event.knows_types;
  }
  if (sizes == 0 && (!knows_types || types == 0)) return;
  if (sizes != 0 && report_single_mismatch(parts, sizes)) return;
  findings_.add(
      Check::collective_mismatch,
      fmt::format("blocks of a collective are sent with another {} than they are received with",
                  sizes != 0 ? "size" : "datatype"),
      {party_of(*std::ranges::min_element(parts, {}, &Part::rank))});
}

// Names the two ranks if only one pair disagrees, and returns whether it has. The balance is then
// that pair's weight times the difference in bytes, which is small.
bool JobChecker::report_single_mismatch(const std::vector<Part> &parts, std::uint64_t balance) {
  constexpr std::int64_t small = 1LL << 32U;
  for (const Part &from : parts)
    for (const Part &to : parts) {
      if (from.event.root != WEFT_NO_RANK && from.event.rank != from.event.root &&
          to.event.rank != to.event.root)
        continue;
      const auto excess = static_cast<std::int64_t>(
          balance * inverse_of(weight_of_pair(from.event.rank, to.event.rank)));
      if (excess <= -small || excess >= small) continue;
      findings_.add(
          Check::collective_mismatch,
          "a block of a collective is sent with another size than it is received with",
          {{from.rank, from.event.call, fmt::format("sends a block to rank {}", to.rank)},
           {to.rank, to.event.call,
            fmt::format("expects {} bytes {}", std::abs(excess), excess > 0 ? "fewer" : "more")}});
      return true;
    }
  return false;
}

void JobChecker::on(weft_peer rank, const Collective &collective) {
  std::vector<Part> &parts = collectives_[collective.id];
  parts.push_back({rank, collective});
  const bool is_in_step = !mismatched_contexts_.contains(collective.id.context);
  if (is_in_step) compare(parts.front(), parts.back());
  if (std::ssize(parts) < collective.members) return;

  if (!mismatched_contexts_.contains(collective.id.context)) compare_balances(parts);
  // A neighbourhood collective waits only for the neighbours.
  std::shared_ptr<std::vector<Replay::Start>> starts;
  if (is_in_step && collective.kind != WEFT_COLL_NEIGHBOURS) {
    starts = std::make_shared<std::vector<Replay::Start>>();
    for (const Part &part : parts) starts->push_back({part.rank, part.event.position});
  }
  if (collective.id.form != WEFT_COLL_PERSISTENT)
    for (const auto &[member, event] : parts)
      replay_.add({member, event.position}, {starts, Role::collective, event.call});
  collectives_.erase(collective.id);
}

// ---- Windows ----

void JobChecker::on(weft_peer rank, const Access &access) {
  // Old epochs are kept, since one rank's events may come much later than another's.
  constexpr std::size_t most_epochs = 256;
  auto &[epochs, order] = targets_[{access.window, access.target}];
  const auto [epoch, is_new] = epochs.try_emplace(access.epoch);
  const auto is_anothers = [rank](const AccessSet::Origin &origin) { return origin.rank != rank; };
  if (const auto other = epoch->second.add(access, rank, is_anothers))
    findings_.add(Check::conflicting_access,
                  fmt::format("two ranks access the same bytes of rank {}'s window in one epoch",
                              access.target),
                  {{other->rank, other->call}, {rank, access.call}});
  if (is_new) order.push_back(access.epoch);
  for (; order.size() > most_epochs; order.pop_front()) epochs.erase(order.front());
}

// ---- The rest ----

void JobChecker::on(weft_peer rank, const LocalFinding &finding) {
  std::vector<Party> parties{{rank, finding.first}};
  if (finding.second != finding.first) parties.push_back({rank, finding.second});
  findings_.add(finding.check, findings_.text(rank, finding.problem), parties);
}

void JobChecker::on(weft_peer rank, const Threaded &) {
  threaded_.insert(rank);
  replay_.exempt(rank);
}

std::size_t JobChecker::conclude() {
  if (std::ssize(finished_) != weft_peer_count()) return findings_.errors();
  replay_.finish();
  report_races();
  for (const auto &[id, stream] : streams_)
    if (!untracked_contexts_.contains(id.context))
      for (const Sent &sent : stream.sends)
        findings_.add(Check::unreceived_message, "a message is never received",
                      {sender_of(id, sent)});
  for (const auto &[id, parts] : collectives_)
    if (mismatched_contexts_.insert(id.context).second)
      findings_.add(Check::collective_mismatch,
                    fmt::format("only {} of {} ranks make a collective call", parts.size(),
                                parts.front().event.members),
                    {party_of(parts.front())});
  return findings_.errors();
}

} // namespace weft::check
