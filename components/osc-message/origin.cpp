#include "origin.hpp"

#include <weft/params.hpp>
#include <weft/progress.hpp>

#include <atomic>

namespace weft::osc_message {
namespace {

using wire::Kind;

const Param<int> queue_limit{"queue_limit",
                             1024,
                             "Unfinished operations on one target of a window. With more, the call "
                             "that starts another waits.",
                             {.minimum = 1, .maximum = 1 << 30}};

void wait_for(const Channel &channel, Channel::Ticket ticket) {
  if (channel.has_retired(ticket)) return;
  wait_until([&] { return channel.has_retired(ticket); },
             [&](weft_need_visitor visit, void *context) { visit(context, channel.need()); });
}

} // namespace

Origin::Line &Origin::channel_to(int rank) {
  if (!channels_[rank]) channels_[rank] = std::make_unique<Line>(window_, rank);
  Line &channel = *channels_[rank];
  if (!std::exchange(channel.listed, true)) in_use_.push_back(rank);
  if (locks_all_ && !std::exchange(channel.locked, true)) channel.order(Kind::share);
  return channel;
}

weft_result Origin::start(const weft_rma &rma) {
  if (rma.rank == window_.rank && window_.kind != WEFT_WINDOW_DYNAMIC) {
    // No mutex is needed: Weft's lock excludes every thread that serves this rank's memory.
    weft_rma_perform(&rma, window_.bases[rma.rank], nullptr);
    return WEFT_OK;
  }
  const Channel &channel = channel_to(rma.rank);
  if (std::cmp_greater_equal(channel.backlog(), *queue_limit))
    wait_for(channel, channel.ticket() - channel.backlog() / 2);
  return channel_to(rma.rank).start(rma); // Another thread may have flushed meanwhile.
}

weft_result Origin::finish(std::span<const int> ranks, std::optional<Kind> order) {
  std::vector<Channel::Ticket> tickets;
  for (const int rank : ranks) {
    Line &channel = *channels_[rank];
    if (order == Kind::unlock && std::exchange(channel.locked, false))
      channel.order(Kind::unlock);
    else if (order && !channel.is_settled())
      channel.order(Kind::flush);
    tickets.push_back(channel.ticket());
  }
  for (std::size_t index = 0; index < ranks.size(); ++index)
    wait_for(*channels_[ranks[index]], tickets[index]);
  std::atomic_thread_fence(std::memory_order_seq_cst); // For copies that this thread has made.

  weft_result result = WEFT_OK;
  for (const int rank : ranks)
    if (channels_[rank]->take_fault())
      result =
          weft_because(WEFT_FAILED, "an access was to memory that rank %d has not attached", rank);
  return result;
}

weft_result Origin::finish_all(std::optional<Kind> order) {
  const weft_result result = finish(std::vector(in_use_), order);
  std::erase_if(in_use_, [this](int rank) {
    Line &channel = *channels_[rank];
    channel.listed = channel.locked || !channel.is_settled() || channel.has_fault();
    return !channel.listed;
  });
  return result;
}

weft_result Origin::flush(int rank, bool locally) {
  const auto order = locally ? std::nullopt : std::optional(Kind::flush);
  if (rank == WEFT_ALL_RANKS) return finish_all(order);
  channel_to(rank);
  return finish({&rank, 1}, order);
}

// Locking all ranks at once would connect to all of them. The program's own loads and stores come
// with no notice, so its own rank cannot be put off.
void Origin::lock(int rank, bool exclusive) {
  locks_all_ = rank == WEFT_ALL_RANKS;
  Line &channel = channel_to(locks_all_ ? window_.rank : rank);
  if (!std::exchange(channel.locked, true)) channel.order(exclusive ? Kind::own : Kind::share);
  wait_for(channel, channel.ticket());
}

weft_result Origin::unlock(int rank) {
  locks_all_ = false;
  return rank == WEFT_ALL_RANKS ? finish_all(Kind::unlock) : finish({&rank, 1}, Kind::unlock);
}

void Origin::on_answer(const wire::Answer &answer, Span data) {
  if (!channels_[answer.target]) throw wire::Malformed();
  channels_[answer.target]->on_answer(answer, data);
}

} // namespace weft::osc_message
