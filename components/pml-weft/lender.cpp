#include "lender.hpp"

namespace weft::pml {
namespace {

constexpr std::int64_t millisecond = 1'000'000;
constexpr std::int64_t second = 1000 * millisecond;

// A program that tests may be doing so between receives, however slowly it goes.
constexpr std::int64_t quiet_before_test_borrows_ns = 10 * millisecond;
constexpr std::int64_t quiet_before_trickle_ns = 500 * millisecond;
constexpr std::int64_t trickle_interval_ns = 50 * millisecond;
constexpr std::int64_t noticeable_ns = 10 * second;

Counter descriptor_loans{"descriptor_loans",
                         "Loans that let a throttled sender offer messages without their bytes."};
Counter payload_loans{"payload_loans",
                      "Loans of memory to a throttled sender that might otherwise deadlock."};
Counter bytes_lent{"bytes_lent", "Memory lent to throttled senders.", WEFT_COUNTS_BYTES};
const Event lent{"lent", "context,peer,bytes", "This rank has lent memory to a throttled sender."};

std::int64_t sooner(std::int64_t one_ns, std::int64_t other_ns) {
  return one_ns == 0 || (other_ns != 0 && other_ns < one_ns) ? other_ns : one_ns;
}

// Whether a receive or a probe could match one of the sends that are queued.
bool wants_descriptors(const Stream &stream, const Stall &stall) {
  return stream.account.starved() &&
         (!stream.posted.empty() || stream.context.wildcard_count() != 0 || stall.probes(stream));
}

} // namespace

std::int64_t Lender::attend(const Stall &stall) {
  const std::int64_t now_ns = host_.now_ns();
  const auto attend_inquiries = [&] {
    if (!inquiries_.has_work()) return;
    for (const weft_peer debtor : inquiries_.attend(stall)) lend_to(debtor, stall);
  };
  attend_inquiries();
  std::int64_t deadline_ns = 0;
  treasury_.needy.for_each(
      [&](Stream &stream) { deadline_ns = sooner(deadline_ns, look_at(stream, stall, now_ns)); });
  attend_inquiries();
  return deadline_ns;
}

std::int64_t Lender::look_at(Stream &stream, const Stall &stall, std::int64_t now_ns) {
  Account &account = stream.account;
  if (account.starved() && treasury_.grant_if_due(stream)) return 0;
  if (stream.look.matched != account.matched() || stream.look.quiet_since_ns == 0) {
    stream.look = {account.matched(), now_ns};
    return now_ns + millisecond;
  }
  if (stall.is_test() && now_ns - stream.look.quiet_since_ns < quiet_before_test_borrows_ns)
    return 0;

  if (wants_descriptors(stream, stall)) {
    descriptor_loans += 1;
    treasury_.send(stream, account.lend_descriptors());
    return 0;
  }
  if (!account.pleading()) return 0;
  const std::int64_t ask_again_ns = inquire(stream.channel, stall, now_ns);
  return sooner(ask_again_ns, trickle(stream, now_ns));
}

// The chain of waits can close at any later time, so the question is repeated, ever more rarely.
std::int64_t Lender::inquire(const Channel &debtor, const Stall &stall, std::int64_t now_ns) {
  Debtor &schedule = debtors_[debtor.peer()];
  if (stall.wait_number() > schedule.wait_number) {
    schedule.wait_number = stall.wait_number();
    schedule.due_ns = schedule.interval_ns = 0;
  }
  if (now_ns >= schedule.due_ns) {
    schedule.interval_ns = std::clamp(schedule.interval_ns * 3 / 2, millisecond, second);
    schedule.due_ns = now_ns + schedule.interval_ns;
    schedule.released = debtor.account.released();
    inquiries_.open(debtor.peer());
  }
  return schedule.due_ns;
}

// One rate serves all streams, which take turns because a grant sends a stream to the back.
std::int64_t Lender::trickle(Stream &stream, std::int64_t now_ns) {
  if (settings_.trickle_per_second == 0) return 0;
  // While the program works through another of the sender's streams, this one's turn will come.
  Debtor &debtor = debtors_[stream.channel.peer()];
  if (std::exchange(debtor.deferred_matches, stream.channel.deferred_matches) !=
      stream.channel.deferred_matches)
    debtor.quiet_since_ns = now_ns;
  const std::int64_t quiet_since_ns = std::max(stream.look.quiet_since_ns, debtor.quiet_since_ns);
  const std::int64_t due_ns =
      std::max(last_trickle_ns_ + trickle_interval_ns, quiet_since_ns + quiet_before_trickle_ns);
  if (now_ns < due_ns) return due_ns;
  const std::int64_t share_ns = std::min(now_ns - last_trickle_ns_, quiet_before_trickle_ns);
  last_trickle_ns_ = now_ns;
  trickled_ns_ += share_ns;
  if (trickled_ns_ >= noticeable_ns && !std::exchange(warned_of_trickle_, true))
    host_.warn(
        describe_flood(stream) +
        ", and has been held back for 10 s. Balance the load, or raise pml_weft_flow_window");
  const std::uint64_t amount = settings_.trickle_per_second * (share_ns / millisecond) / 1000;
  lend_payload(stream, std::max(amount, stream.account.need()));
  return now_ns + trickle_interval_ns;
}

void Lender::lend_to(weft_peer debtor, const Stall &stall) {
  Channel *channel = nullptr;
  bool may_move_on = false;
  treasury_.needy.for_each([&](Stream &stream) {
    if (stream.channel.peer() != debtor) return;
    channel = &stream.channel;
    may_move_on |= wants_descriptors(stream, stall);
  });
  // A debtor that said yes is not stuck after all, if its messages have been matched since.
  Debtor &schedule = debtors_[debtor];
  if (channel == nullptr || may_move_on || channel->account.released() != schedule.released) return;

  std::uint64_t promised = 0;
  treasury_.needy.for_each([&](Stream &stream) {
    if (&stream.channel == channel && stream.account.pleading() &&
        stream.look.matched == stream.account.matched() && promised <= room())
      promised += lend_payload(stream, stream.account.next_payload_loan());
  });
  if (room() == 0) return;
  // The peer's window doubles too, or a sender that moves from one communicator to the next would
  // need an inquiry for each.
  channel->post(channel->account.lend(std::min(channel->held_bytes, room())));
  // The next inquiry may start at once. It will take about as long as this one, so it keeps most of
  // the interval.
  schedule.due_ns = 0;
  schedule.interval_ns /= 2;
}

std::uint64_t Lender::room() const {
  const std::uint64_t limit = settings_.limit != 0 ? settings_.limit : host_.memory_bytes() / 4;
  return limit - std::min(limit, treasury_.held_bytes());
}

// Returns how much more the sender may now send.
std::uint64_t Lender::lend_payload(Stream &stream, std::uint64_t amount) {
  if (room() == 0) {
    if (!std::exchange(warned_of_limit_, true))
      host_.warn(describe_flood(stream) + ", and now waits, perhaps for ever. Post the receives "
                                          "earlier, or raise pml_weft_flow_limit");
    return 0;
  }
  // A trickle that came sooner could overtake every inquiry, and so void its answer.
  stream.look.quiet_since_ns = host_.now_ns();
  amount = std::min(amount, std::max(room(), stream.account.need()));
  payload_loans += 1;
  bytes_lent += amount;
  lent.raise(stream.context_id, stream.channel.peer(), amount);
  const std::uint64_t credit = receiver_.absorb(stream, amount);
  stream.channel.post(stream.channel.account.lend(credit));
  treasury_.send(stream, stream.account.lend_payload(credit));
  return credit;
}

std::string Lender::describe_flood(const Stream &stream) const {
  const char *name = stream.context.name;
  const Tagged *first = stream.unexpected.front();
  return host_.name_of(stream.channel.peer()) + " floods " + host_.name_of(host_.self()) +
         " with messages that no receive matches (" +
         std::to_string(stream.channel.held_bytes >> 10U) + " KiB on " +
         (name != nullptr && *name != '\0' ? name : "an unnamed communicator") +
         (first != nullptr ? ", tag " + std::to_string(first->tag) : "") + ")";
}

} // namespace weft::pml
