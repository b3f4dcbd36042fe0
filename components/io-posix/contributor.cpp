// The side of a two-phase transfer that every member plays; see two_phase.hpp.
#include "two_phase.hpp"

#include <deque>
#include <queue>

namespace weft::posix {
namespace {

// A contributor goes on to further chunks until this many chunks' worth is under way.
constexpr std::int64_t chunks_under_way = 2;
constexpr std::size_t most_contributions = 256, messages_per_contribution = 4;

// This member's part in one chunk.
struct Contribution {
  Header header;
  Portion portion;
  char *bytes;
  std::int64_t received;
};

class Contributor {
public:
  explicit Contributor(const TwoPhase &call) : call_(call), plan_(call.plan) {
    const int rank = call.requests.rank();
    for (std::int64_t index = 0; index < plan_.period(); ++index)
      if (plan_.aggregator_of(index) != rank)
        schedule(plan_.next_chunk_of_aggregator(index, rank, plan_.ranges[rank].low));
  }

  Task run() try {
    const std::int64_t budget = chunks_under_way * plan_.chunk_size;
    Batch batch(most_contributions * messages_per_contribution);
    while (!scheduled_.empty()) {
      if (call_.data.in_place(0) == nullptr)
        unused_staging_ = staging_.reserve(std::min(call_.data.size(), budget + plan_.chunk_size));
      for (std::int64_t held = 0;
           !scheduled_.empty() && held < budget && contributions_.size() < most_contributions;)
        held += send_next(batch);
      co_await batch;
      if (call_.is_poisoned()) co_return;
      if (!call_.transfer.writes) deliver();
      contributions_.clear();
    }
  } catch (const std::bad_alloc &) {
    abandon_for_lack_of_memory();
  }

private:
  void schedule(std::int64_t chunk) {
    if (chunk >= 0) scheduled_.push(chunk);
  }

  // Starts the messages for the lowest chunk that is due, and returns their size in bytes.
  std::int64_t send_next(Batch &batch) {
    const std::int64_t chunk = scheduled_.top();
    scheduled_.pop();
    const int aggregator = plan_.aggregator_of(chunk);
    Contribution &contribution = contributions_.emplace_back();
    Portion &portion = contribution.portion;
    contribution.header = call_.cut(portion, passed_, chunk);
    passed_ = portion.first + portion.size;
    schedule(contribution.header.next_chunk);

    batch.add(call_.requests.send(bytes_of(contribution.header), aggregator));
    if (portion.size == 0) return 0;
    const Buffer runs = bytes(portion.runs.data(), contribution.header.runs_bytes());
    batch.add(call_.requests.send(runs, aggregator));

    contribution.bytes = call_.data.in_place(portion.first);
    if (contribution.bytes == nullptr) {
      contribution.bytes = std::exchange(unused_staging_, unused_staging_ + portion.size);
      if (call_.transfer.writes) call_.data.pack(portion.first, contribution.bytes, portion.size);
    }
    if (call_.transfer.writes) {
      batch.add(call_.requests.send(bytes(contribution.bytes, portion.size), aggregator));
    } else {
      batch.add(call_.replies.receive(bytes_of(contribution.received), aggregator));
      batch.add(call_.replies.receive(bytes(contribution.bytes, portion.size), aggregator));
    }
    return portion.size + runs.count;
  }

  void deliver() const {
    for (const Contribution &contribution : contributions_) {
      call_.data.deliver(contribution.portion, contribution.bytes, contribution.received);
      call_.note_received(contribution.portion, contribution.received);
    }
  }

  const TwoPhase &call_;
  const Plan &plan_;
  // For each other aggregator, the chunk for which it next expects a header. Lowest first.
  std::priority_queue<std::int64_t, std::vector<std::int64_t>, std::greater<>> scheduled_;
  std::int64_t passed_ = 0; // No byte of the data before this is in a chunk yet to come.
  std::deque<Contribution> contributions_;
  WorkBuffer staging_;
  char *unused_staging_ = nullptr;
};

} // namespace

Header TwoPhase::cut(Portion &portion, std::int64_t first, std::int64_t chunk) const {
  const std::int64_t end = plan.end_of(chunk);
  data.cut_before(portion, data.index_at(end - plan.chunk_size, first), end);
  const std::int64_t passed = portion.first + portion.size;
  return {std::ssize(portion.runs), portion.size,
          portion.size > 0 ? FileRange{portion.low(), portion.high()} : FileRange{},
          passed < data.size()
              ? plan.next_chunk_of_aggregator(chunk, requests.rank(), data.offset_of(passed))
              : -1};
}

Task contribute(const TwoPhase &call) {
  Contributor contributor(call);
  co_await contributor.run();
}

} // namespace weft::posix
