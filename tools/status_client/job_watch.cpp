#include "tools/status_client/job_watch.hpp"

#include "framework/status/server.hpp"
#include "framework/status/words.hpp"
#include "tools/status_client/absences.hpp"

#include <utility>

namespace weft::status {
namespace {

using namespace std::chrono_literals;

// How long to wait for a rank's answer. It is short, because the launcher does nothing else
// meanwhile.
constexpr auto patience = 200ms;

// A wait for an answer is never stuck, because the peer's program need make no call to send it.
bool is_stuck(const WaitInfo &wait) {
  constexpr std::int64_t long_ns = 1'000'000'000;
  const auto is_answer = [](const Need &need) { return need.context.purpose == Purpose::answer; };
  return wait.explained && wait.duration_ns >= long_ns &&
         std::ranges::none_of(wait.needs.shown(), is_answer);
}

bool is_stuck(const Reply &reply) {
  if (!reply.snapshot || !reply.snapshot->every_thread_waits) return false;
  const auto waits = reply.snapshot->waits.shown();
  const auto outflows = reply.snapshot->outflows.shown();
  // A send that waits for room in a transport is in flight.
  return std::all_of(waits.begin(), waits.end(),
                     [](const WaitInfo &wait) { return is_stuck(wait); }) &&
         std::all_of(outflows.begin(), outflows.end(),
                     [](const Outflow &flow) { return flow.throttled; });
}

bool has_not_moved(const Snapshot &before, const Snapshot &now) {
  const auto earlier = before.waits.shown();
  const auto later = now.waits.shown();
  return before.records_sent == now.records_sent && before.busy_polls == now.busy_polls &&
         std::equal(
             earlier.begin(), earlier.end(), later.begin(), later.end(),
             [](const WaitInfo &one, const WaitInfo &other) { return one.number == other.number; });
}

const WaitInfo &first_wait(const Snapshot &snapshot) { return snapshot.waits.shown().front(); }

// Follows the chain of who waits for whom, until it forms a cycle or reaches a rank that has
// finished.
std::vector<weft_peer> find_cycle(const std::vector<Snapshot> &ranks) {
  const auto start = std::find_if(ranks.begin(), ranks.end(), [](const Snapshot &rank) {
    return first_wait(rank).needs.total() != 0;
  });
  if (start == ranks.end()) return {};
  std::vector<weft_peer> path{start->rank};
  for (;;) {
    const auto needs = first_wait(ranks[path.back()]).needs.shown();
    if (needs.empty()) return path;
    const weft_peer next = needs[0].peer != anyone
                               ? needs[0].peer
                               : (path.back() + 1) % static_cast<weft_peer>(ranks.size());
    if (const auto again = std::find(path.begin(), path.end(), next); again != path.end())
      return {again, path.end()};
    path.push_back(next);
  }
}

} // namespace

JobWatch::JobWatch(std::string_view job_name) : key_(job_key(job_name)) {}

std::vector<Snapshot> JobWatch::all_if_stuck() {
  if (contacts_.empty()) contacts_ = find_jobs()[key_];
  if (contacts_.empty() || !is_stuck(ask(std::span(contacts_).first(1), patience)[0])) return {};

  contacts_ = find_jobs()[key_];
  std::vector<Snapshot> ranks;
  std::uint64_t in_flight = 0;
  for (const Reply &reply : ask(contacts_, patience)) {
    if (!is_stuck(reply) || static_cast<std::size_t>(reply.snapshot->size) != contacts_.size())
      return {};
    in_flight += reply.snapshot->records_sent - reply.snapshot->records_received;
    ranks.push_back(*reply.snapshot);
  }
  return in_flight == 0 ? ranks : std::vector<Snapshot>();
}

std::string JobWatch::look() {
  if (told_) return "";
  const std::vector<Snapshot> before = std::exchange(last_look_, all_if_stuck());
  if (!std::equal(before.begin(), before.end(), last_look_.begin(), last_look_.end(),
                  has_not_moved))
    return "";
  const std::vector<weft_peer> cycle = find_cycle(last_look_);
  if (cycle.empty()) return "";

  told_ = true;
  constexpr std::size_t most_shown = 16;
  std::string text = "weft: deadlock: every rank is blocked, and no message is in flight";
  for (const weft_peer rank : std::span(cycle).first(std::min(cycle.size(), most_shown)))
    for (const WaitInfo &wait : last_look_[rank].waits.shown())
      text += fmt::format("\n  rank {} {}", rank, in_words(wait));
  if (last_look_.size() > std::min(cycle.size(), most_shown))
    text += "\n  (weft_status shows all ranks)";
  std::size_t hints = 0;
  for (const std::string &absence : absences(last_look_))
    if (++hints <= most_shown) text += "\n  " + absence;
  for (const Snapshot &rank : last_look_)
    if (const std::string miss = near_miss(rank); !miss.empty() && ++hints <= most_shown)
      text += fmt::format("\n  near miss: rank {} {}", rank.rank, miss);
  return text + "\n  The job goes on waiting; Ctrl-C ends it.";
}

std::string JobWatch::report() const { return in_words(ask(find_jobs()[key_], 5 * patience)); }

} // namespace weft::status
