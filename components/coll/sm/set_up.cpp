// Gives a team its shared buffers: each rank makes one and maps the others', and all vote on
// whether that has worked.
#include "team_buffers.hpp"

#include <weft/report.h>

namespace weft::sm {
namespace {

// Maps the segments that other ranks have made.
class Attachments final : public Step {
public:
  explicit Attachments(const Team &team) { attachments_.reserve(team.size()); }

  Segment add(weft_peer owner, std::uint64_t id) {
    ++pending_;
    Attachment &attachment =
        attachments_.emplace_back(Attachment{{on_attached, nullptr}, this, owner});
    return Segment(weft_segment_attach(owner, id, &attachment));
  }

  bool await_ready() const { return pending_ == 0; }
  void list_needs(weft_need_visitor visit, void *context) const override {
    for (const Attachment &attachment : attachments_)
      if (attachment.awaited_by != nullptr) visit(context, {nullptr, attachment.owner});
  }

private:
  struct Attachment : weft_task {
    Attachments *awaited_by;
    weft_peer owner;
  };

  static void on_attached(weft_task *task) {
    Attachments &all = *std::exchange(static_cast<Attachment *>(task)->awaited_by, nullptr);
    if (--all.pending_ == 0) all.resume_waiter();
  }

  std::vector<Attachment> attachments_;
  int pending_ = 0;
};

struct Vote {
  std::uint64_t segment_id;
  std::uint64_t in_favour;
};

Collective exchange_votes(const Team &team, const Vote &own, std::vector<Vote> &votes) {
  return team.allgather(bytes_of(own), bytes_of(votes.front()));
}

bool unanimous(const std::vector<Vote> &votes) {
  return std::all_of(votes.begin(), votes.end(), [](Vote vote) { return vote.in_favour != 0; });
}

} // namespace

Task set_up_buffers(Team team, std::size_t ring_bytes, bool willing,
                    std::unique_ptr<TeamBuffers> &buffers) {
  for (int rank = 0; rank < team.size(); ++rank)
    willing = willing && weft_peer_is_local(team.peer(rank));
  std::vector<Segment> segments(team.size());
  Segment &own = segments[team.rank()];
  if (willing) own.reset(weft_segment_create(sizeof(StepBuffer) + ring_bytes));

  std::vector<Vote> votes(team.size());
  Vote vote{own ? own->id : 0, own ? 1U : 0U};
  co_await exchange_votes(team, vote, votes);

  if (unanimous(votes)) {
    Attachments attachments(team);
    for (int rank = 0; rank < team.size(); ++rank)
      if (rank != team.rank())
        segments[rank] = attachments.add(team.peer(rank), votes[rank].segment_id);
    co_await attachments;
    for (const Segment &segment : segments)
      if (segment != own && segment->result != WEFT_OK) vote.in_favour = 0;
    co_await exchange_votes(team, vote, votes);
    weft_segment_seal(own.get());
  }

  if (unanimous(votes) && weft_context_fate(team.context()) == WEFT_OK)
    buffers = std::make_unique<TeamBuffers>(team, std::move(segments), ring_bytes);
  if (team.rank() == 0)
    weft_log("coll", 1, "sm: a team of %d %s", team.size(),
             buffers ? "now shares memory" : "cannot share memory, and goes on with messages");
}

} // namespace weft::sm
