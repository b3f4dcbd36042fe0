#include "exchange.hpp"

#include <weft/report.h>

namespace weft::sm {
namespace {

// About a microsecond, during which nothing else makes progress.
constexpr int spins_before_suspending = 1000;

Arrival *first_suspended = nullptr;
weft_poller poller{.struct_size = sizeof(weft_poller)};

// Maps the segments that other ranks have made.
class Attachments final : public Step {
public:
  explicit Attachments(const Team &team) { notices_.reserve(team.size()); }

  Segment add(weft_peer owner, std::uint64_t id) {
    ++pending_;
    Notice &notice = notices_.emplace_back(Notice{{noticed, nullptr}, this, owner});
    return Segment(weft_segment_attach(owner, id, &notice));
  }

  bool await_ready() const { return pending_ == 0; }
  void list_needs(weft_need_visitor visit, void *context) const override {
    for (const Notice &notice : notices_)
      if (notice.awaited_by != nullptr) visit(context, {nullptr, notice.owner});
  }

private:
  struct Notice : weft_task {
    Attachments *awaited_by;
    weft_peer owner;
  };

  static void noticed(weft_task *task) {
    Attachments &all = *std::exchange(static_cast<Notice *>(task)->awaited_by, nullptr);
    if (--all.pending_ == 0) all.resume_waiter();
  }

  std::vector<Notice> notices_;
  int pending_ = 0;
};

struct Vote {
  std::uint64_t segment_id;
  std::uint64_t in_favour;
};

Collective cast(const Team &team, const Vote &own, std::vector<Vote> &votes) {
  return team.allgather(bytes_of(own), bytes_of(votes.front()));
}

bool unanimous(const std::vector<Vote> &votes) {
  return std::all_of(votes.begin(), votes.end(), [](Vote vote) { return vote.in_favour != 0; });
}

} // namespace

Exchange::Exchange(const Team &team, std::vector<Segment> segments, std::size_t ring_bytes)
    : own_(static_cast<Outbox *>(segments[team.rank()]->base)), rank_(team.rank()),
      size_(team.size()), spin_limit_(weft_host_is_crowded() ? 0 : spins_before_suspending),
      ledger_(ring_bytes), segments_(std::move(segments)) {
  for (int rank = 0; rank < size_; ++rank)
    members_.push_back({static_cast<Outbox *>(segments_[rank]->base), team.peer(rank)});
}

void Arrival::await_suspend(Task::Handle waiter) {
  Step::await_suspend(waiter);
  run = [](weft_task *task) { static_cast<Arrival *>(task)->resume_waiter(); };
  next_suspended_ = std::exchange(first_suspended, this);
  if (poller.poll != nullptr) return;
  poller.poll = poll;
  weft_poller_add(&poller);
}

void Arrival::stop_polling() {
  if (poller.poll != nullptr) weft_poller_remove(&poller);
  poller.poll = nullptr;
}

bool Arrival::poll() {
  bool any = false;
  for (Arrival **link = &first_suspended; *link != nullptr;) {
    Arrival &arrival = **link;
    if (arrival.advance()) {
      *link = arrival.next_suspended_;
      weft_defer(&arrival);
      any = true;
    } else {
      link = &arrival.next_suspended_;
    }
  }
  return any;
}

void Arrival::list_needs(weft_need_visitor visit, void *context) const {
  // The next rank is listed even if it has just arrived: an empty list would say something else.
  for (int rank = next_rank_; rank < end_rank_; ++rank)
    if (rank == next_rank_ || (rank != exchange_->rank_ && progress_of(rank) < step_))
      visit(context, {nullptr, exchange_->members_[rank].peer});
}

Task make_exchange(Team team, std::size_t ring_bytes, bool willing,
                   std::unique_ptr<Exchange> &exchange) {
  for (int rank = 0; rank < team.size(); ++rank)
    willing = willing && weft_peer_is_local(team.peer(rank));
  std::vector<Segment> segments(team.size());
  Segment &own = segments[team.rank()];
  if (willing) own.reset(weft_segment_create(sizeof(Outbox) + ring_bytes));

  std::vector<Vote> votes(team.size());
  Vote vote{own ? own->id : 0, own ? 1U : 0U};
  co_await cast(team, vote, votes);

  if (unanimous(votes)) {
    Attachments attachments(team);
    for (int rank = 0; rank < team.size(); ++rank)
      if (rank != team.rank())
        segments[rank] = attachments.add(team.peer(rank), votes[rank].segment_id);
    co_await attachments;
    for (const Segment &segment : segments)
      if (segment != own && segment->result != WEFT_OK) vote.in_favour = 0;
    co_await cast(team, vote, votes);
    weft_segment_seal(own.get());
  }

  if (unanimous(votes))
    exchange = std::make_unique<Exchange>(team, std::move(segments), ring_bytes);
  if (team.rank() == 0)
    weft_log("coll", 1, "sm: a team of %d %s", team.size(),
             exchange ? "now shares memory" : "cannot share memory, and goes on with messages");
}

} // namespace weft::sm
