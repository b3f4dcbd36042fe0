#include "overdrafts.hpp"

namespace weft::pml {
namespace {

constexpr std::int64_t millisecond = 1'000'000;
constexpr std::int64_t second = 1000 * millisecond;

// A program may test between its receives, so a test counts as a stall only after this long without
// a match.
constexpr std::int64_t quiet_before_test_counts_ns = 10 * millisecond;
constexpr std::int64_t quiet_before_trickle_ns = 500 * millisecond;
constexpr std::int64_t trickle_interval_ns = 50 * millisecond;
constexpr std::int64_t noticeable_ns = 10 * second;

Counter descriptor_loans{
    "descriptor_loans",
    "Overdrafts that let a throttled sender announce messages without their bytes."};
Counter payload_loans{"payload_loans",
                      "Overdrafts of memory for a throttled sender that might otherwise deadlock."};
Counter bytes_lent{"bytes_lent", "Memory lent to throttled senders.", WEFT_COUNTS_BYTES};
const Event lent{"lent", "context,peer,bytes", "This rank has lent memory to a throttled sender."};

// Whether a receive or a probe could match one of the sends that are queued.
bool wants_descriptors(const Stream &stream, bool is_probed) {
  return stream.receive_window.starved() &&
         (!stream.posted.empty() || stream.context.wildcard_count() != 0 || is_probed);
}

// Whether nothing of the stream was matched since the last look. A match restarts its quiet time.
bool is_quiet(Stream &stream, std::int64_t now_ns) {
  const std::uint64_t matched = stream.receive_window.matched();
  if (stream.look.matched == matched && stream.look.quiet_since_ns != 0) return true;
  stream.look = {matched, now_ns};
  return false;
}

// Returns false if the stream has no use for any.
bool lend_descriptors(Stream &stream, bool is_probed, Budget &budget) {
  if (!wants_descriptors(stream, is_probed)) return false;
  descriptor_loans += 1;
  budget.send(stream, stream.receive_window.overdraw_descriptors());
  return true;
}

} // namespace

std::int64_t Overdrafts::attend(const Stall &stall) {
  const std::int64_t now_ns = environment_.now_ns();
  const auto attend_searches = [&] {
    if (!detector_.has_work()) return;
    for (const weft_peer suspect : detector_.attend(stall)) resolve_deadlock(suspect, stall);
  };
  attend_searches();
  std::int64_t deadline_ns = 0;
  budget_.requesting.for_each(
      [&](Stream &stream) { deadline_ns = sooner(deadline_ns, look_at(stream, stall, now_ns)); });
  attend_searches();
  return deadline_ns;
}

std::int64_t Overdrafts::attend_posted_receives() {
  const std::int64_t now_ns = environment_.now_ns();
  std::int64_t deadline_ns = 0;
  budget_.requesting.for_each([&](Stream &stream) {
    if (!wants_descriptors(stream, false) || budget_.grant_if_due(stream)) return;
    if (is_quiet(stream, now_ns))
      lend_descriptors(stream, false, budget_);
    else
      deadline_ns = now_ns + millisecond;
  });
  return deadline_ns;
}

std::int64_t Overdrafts::look_at(Stream &stream, const Stall &stall, std::int64_t now_ns) {
  ReceiveWindow &receive_window = stream.receive_window;
  if (receive_window.starved() && budget_.grant_if_due(stream)) return 0;
  if (!is_quiet(stream, now_ns)) return now_ns + millisecond;
  if (stall.is_test() && now_ns - stream.look.quiet_since_ns < quiet_before_test_counts_ns)
    return 0;

  if (lend_descriptors(stream, stall.probes(stream), budget_)) return 0;
  if (!receive_window.blocked()) return 0;
  const std::int64_t ask_again_ns = search_for_deadlock(stream.peer, stall, now_ns);
  return sooner(ask_again_ns, trickle(stream, now_ns));
}

// The cycle of waits can close at any later time, so the search is repeated, ever more rarely.
std::int64_t Overdrafts::search_for_deadlock(const Peer &suspect, const Stall &stall,
                                             std::int64_t now_ns) {
  SenderRecord &record = senders_[suspect.number()];
  if (stall.wait_number() > record.wait_number) {
    record.wait_number = stall.wait_number();
    record.due_ns = record.interval_ns = 0;
  }
  if (now_ns >= record.due_ns) {
    record.interval_ns = std::clamp(record.interval_ns * 3 / 2, millisecond, second);
    record.due_ns = now_ns + record.interval_ns;
    record.released = suspect.receive_window.released();
    detector_.open(suspect.number());
  }
  return record.due_ns;
}

// Lends a little memory at a fixed rate, and returns when to call again. All streams share that
// rate, and take turns because a grant sends a stream to the back of the queue.
std::int64_t Overdrafts::trickle(Stream &stream, std::int64_t now_ns) {
  if (settings_.trickle_per_second == 0) return 0;
  // While the program works through another of the sender's streams, this one's turn will come.
  SenderRecord &record = senders_[stream.peer.number()];
  if (std::exchange(record.deferred_matches, stream.peer.deferred_matches) !=
      stream.peer.deferred_matches)
    record.quiet_since_ns = now_ns;
  const std::int64_t quiet_since_ns = std::max(stream.look.quiet_since_ns, record.quiet_since_ns);
  const std::int64_t due_ns =
      std::max(last_trickle_ns_ + trickle_interval_ns, quiet_since_ns + quiet_before_trickle_ns);
  if (now_ns < due_ns) return due_ns;
  const std::int64_t share_ns = std::min(now_ns - last_trickle_ns_, quiet_before_trickle_ns);
  last_trickle_ns_ = now_ns;
  trickled_ns_ += share_ns;
  if (trickled_ns_ >= noticeable_ns && !std::exchange(warned_of_trickle_, true))
    environment_.warn(
        describe_flood(stream) +
        ", and has been held back for 10 s. Balance the load, or raise pml_weft_flow_window");
  const std::uint64_t amount = settings_.trickle_per_second * (share_ns / millisecond) / 1000;
  overdraw_payload(stream, std::max(amount, stream.receive_window.need()));
  return now_ns + trickle_interval_ns;
}

void Overdrafts::resolve_deadlock(weft_peer suspect, const Stall &stall) {
  Peer *peer = nullptr;
  bool may_move_on = false;
  budget_.requesting.for_each([&](Stream &stream) {
    if (stream.peer.number() != suspect) return;
    peer = &stream.peer;
    may_move_on |= wants_descriptors(stream, stall.probes(stream));
  });
  // The sender is not stuck after all, if its messages have been matched since the search began.
  SenderRecord &record = senders_[suspect];
  if (peer == nullptr || may_move_on || peer->receive_window.released() != record.released) return;

  std::uint64_t promised = 0;
  budget_.requesting.for_each([&](Stream &stream) {
    if (&stream.peer == peer && stream.receive_window.blocked() &&
        stream.look.matched == stream.receive_window.matched() && promised <= room())
      promised += overdraw_payload(stream, stream.receive_window.next_payload_overdraft());
  });
  if (room() == 0) return;
  // The peer's window doubles too, or a sender that moves from one communicator to the next would
  // need a search for each.
  peer->post(peer->receive_window.overdraw(std::min(peer->held_bytes, room())));
  // The next search may start at once. It will take about as long as this one, so it keeps half of
  // the interval.
  record.due_ns = 0;
  record.interval_ns /= 2;
}

std::uint64_t Overdrafts::room() const {
  const std::uint64_t limit =
      settings_.limit != 0 ? settings_.limit : environment_.memory_bytes() / 4;
  return limit - std::min(limit, budget_.held_bytes());
}

// Returns how much more the sender may now send.
std::uint64_t Overdrafts::overdraw_payload(Stream &stream, std::uint64_t amount) {
  if (room() == 0) {
    if (!std::exchange(warned_of_limit_, true))
      environment_.warn(describe_flood(stream) +
                        ", and now waits, perhaps for ever. Post the receives "
                        "earlier, or raise pml_weft_flow_limit");
    return 0;
  }
  // Postpones the trickle: one that came during every search would void all their answers.
  stream.look.quiet_since_ns = environment_.now_ns();
  amount = std::min(amount, std::max(room(), stream.receive_window.need()));
  payload_loans += 1;
  bytes_lent += amount;
  lent.raise(stream.context_id, stream.peer.number(), amount);
  const std::uint64_t credit = receiver_.prefetch(stream, amount);
  stream.peer.post(stream.peer.receive_window.overdraw(credit));
  budget_.send(stream, stream.receive_window.overdraw_payload(credit));
  return credit;
}

std::string Overdrafts::describe_flood(const Stream &stream) const {
  const char *name = stream.context.name;
  const Tagged *first = stream.unexpected.front();
  return environment_.name_of(stream.peer.number()) + " floods " +
         environment_.name_of(environment_.self()) + " with messages that no receive matches (" +
         std::to_string(stream.peer.held_bytes >> 10U) + " KiB on " +
         (name != nullptr && *name != '\0' ? name : "an unnamed communicator") +
         (first != nullptr ? ", tag " + std::to_string(first->tag) : "") + ")";
}

} // namespace weft::pml
