// The side of a two-phase transfer that accesses the file; see two_phase.hpp.
//
// An aggregator writes only the bytes that it was sent, never a gap between them. After an error it
// accesses the file no more, but still plays its part to the end.
#include "coverage.hpp"
#include "two_phase.hpp"

#include <queue>

namespace weft::posix {
namespace {

// Another member's part in the current chunk.
struct MemberPart {
  int rank;
  Header header;
  std::span<weft_runs> runs;
  char *bytes;
  std::int64_t bytes_read;
};

class Aggregator {
public:
  Aggregator(const TwoPhase &call, BlockingCaller *caller, std::int64_t index)
      : call_(call), plan_(call.plan), writes_(call.transfer.writes),
        error_(call.transfer.error.number), caller_(caller), batch_(2 * plan_.ranges.size()) {
    for (int rank = 0; rank < call.requests.size(); ++rank)
      expect(plan_.next_chunk_of_aggregator(index, rank, plan_.ranges[rank].low), rank);
  }

  Task run() try {
    while (!expected_.empty() && !call_.is_poisoned()) {
      co_await learn_of_next_chunk();
      if (range_.empty()) continue;
      image_ = {reserve_image(), range_.low, range_.low};
      const Task chunk = writes_ ? write_chunk() : read_chunk();
      co_await chunk;
    }
  } catch (const std::bad_alloc &) {
    abandon_for_lack_of_memory();
  }

private:
  void expect(std::int64_t chunk, int rank) {
    if (chunk >= 0) expected_.emplace(chunk, rank);
  }

  // The image's cache lines are those of the file, so that an aligned run touches the fewest.
  char *reserve_image() {
    constexpr std::int64_t line_bytes = 64;
    char *room = chunk_.reserve(range_.high - range_.low + line_bytes);
    return room + ((range_.low - reinterpret_cast<std::intptr_t>(room)) & (line_bytes - 1));
  }

  Task learn_of_next_chunk() {
    const std::int64_t chunk = expected_.top().first;
    parts_.clear();
    own_.size = 0;
    range_ = {};
    for (; !expected_.empty() && expected_.top().first == chunk; expected_.pop())
      parts_.push_back({.rank = expected_.top().second});
    for (MemberPart &part : parts_) {
      if (part.rank == call_.requests.rank())
        part.header = call_.cut(own_, own_.first, chunk);
      else
        batch_.add(call_.requests.receive(bytes_of(part.header), part.rank));
    }
    co_await batch_;
    if (call_.is_poisoned()) co_return;
    for (const MemberPart &part : parts_) {
      expect(part.header.next_chunk, part.rank);
      const FileRange &more = part.header.range;
      if (more.empty()) continue;
      range_ = range_.empty()
                   ? more
                   : FileRange{std::min(range_.low, more.low), std::max(range_.high, more.high)};
    }
    std::erase_if(parts_, [this](const MemberPart &part) {
      return part.header.size == 0 || part.rank == call_.requests.rank();
    });
  }

  // Copies the aggregator's own bytes first, since the others may still be writing earlier chunks.
  Task write_chunk() {
    coverage_.reset(range_.low, range_.high);
    if (own_.size > 0) put(own_.runs, call_.data.packed(own_, receive_buffer_));
    for (std::span<MemberPart> rest = parts_; !rest.empty();) co_await serve(take_group(rest));
    if (error_ == 0) error_ = co_await disk_operation(caller_, [this] { return access(); });
  }

  Task read_chunk() {
    if (error_ == 0) error_ = co_await disk_operation(caller_, [this] { return access(); });
    for (std::span<MemberPart> rest = parts_; !rest.empty();) co_await serve(take_group(rest));
    if (own_.size == 0) co_return;
    char *room = call_.data.room_for(own_, receive_buffer_);
    const std::int64_t size = image_.get(own_.runs, room);
    call_.data.deliver(own_, room, size);
    call_.note_received(own_, size);
  }

  // Takes parts until they amount to a chunk, and gives them room in the receive buffer.
  std::span<MemberPart> take_group(std::span<MemberPart> &rest) {
    std::size_t count = 0;
    std::int64_t runs_bytes = 0, data_bytes = 0;
    for (; count < rest.size() && runs_bytes + data_bytes < plan_.chunk_size; ++count) {
      runs_bytes += rest[count].header.runs_bytes();
      data_bytes += rest[count].header.size;
    }
    const std::span<MemberPart> group = std::exchange(rest, rest.subspan(count)).first(count);
    char *room = receive_buffer_.reserve(runs_bytes + data_bytes);
    auto *runs = reinterpret_cast<weft_runs *>(room);
    char *data = room + runs_bytes;
    for (MemberPart &part : group) {
      part.runs = {runs, static_cast<std::size_t>(part.header.run_count)};
      part.bytes = data;
      runs += part.header.run_count;
      data += part.header.size;
    }
    return group;
  }

  Task serve(std::span<MemberPart> group) {
    for (const MemberPart &part : group) {
      batch_.add(
          call_.requests.receive(bytes(part.runs.data(), part.header.runs_bytes()), part.rank));
      if (writes_)
        batch_.add(call_.requests.receive(bytes(part.bytes, part.header.size), part.rank));
    }
    co_await batch_;
    if (call_.is_poisoned()) co_return;
    for (MemberPart &part : group) {
      if (writes_) {
        put(part.runs, part.bytes);
        continue;
      }
      part.bytes_read = image_.get(part.runs, part.bytes);
      batch_.add(call_.replies.send(bytes_of(part.bytes_read), part.rank));
      batch_.add(call_.replies.send(bytes(part.bytes, part.bytes_read), part.rank));
    }
    co_await batch_;
  }

  void put(std::span<const weft_runs> runs, const char *bytes) {
    image_.put(runs, bytes);
    coverage_.add(runs);
  }

  // Runs as a disk operation, without the lock.
  int access() {
    File &file = file_of(call_.transfer);
    const std::int64_t size = range_.high - range_.low;
    const auto work = [&] {
      return writes_ ? write_covered(file.disk())
                     : file.disk().read(image_.bytes, size, range_.low, image_.end);
    };
    return file.locks_always() ? file.disk().locked(writes_, range_.low, size, work) : work();
  }

  int write_covered(const Disk &disk) const {
    for (std::int64_t offset = range_.low; offset < range_.high;) {
      const std::int64_t gap = coverage_.next(false, offset);
      std::int64_t moved = 0;
      if (const int error =
              disk.write(image_.bytes + (offset - image_.origin), gap - offset, offset, moved))
        return error;
      offset = coverage_.next(true, gap);
    }
    return 0;
  }

  // A chunk, and the rank that will send a header for it.
  using ExpectedHeader = std::pair<std::int64_t, int>;

  const TwoPhase &call_;
  const Plan &plan_;
  bool writes_;
  std::int32_t &error_;
  BlockingCaller *caller_;
  Batch batch_;
  // The lowest chunk first.
  std::priority_queue<ExpectedHeader, std::vector<ExpectedHeader>, std::greater<>> expected_;

  // Of the current chunk.
  std::vector<MemberPart> parts_;
  Portion own_;
  FileRange range_;
  FileImage image_{};
  WorkBuffer chunk_, receive_buffer_;
  Coverage coverage_;
};

} // namespace

Task aggregate(const TwoPhase &call, BlockingCaller *caller) {
  const std::span<const int> all = call.plan.aggregators;
  const auto own = std::find(all.begin(), all.end(), call.requests.rank());
  if (own == all.end()) co_return;
  Aggregator aggregator(call, caller, own - all.begin());
  co_await aggregator.run();
}

} // namespace weft::posix
