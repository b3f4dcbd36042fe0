// Collective transfers in two phases: data move between members in small pieces, and between
// members and the file in large ones.
//
// The file is cut into equal chunks, which are dealt in turn to the aggregators. Every member is a
// contributor: for each chunk that it touches it sends that chunk's aggregator a header, the
// runs, and for a write the data. The header also names the next chunk for which that aggregator
// will hear from it, so there are no rounds, and stretches of the file that nobody touches cost
// nothing.
//
// Both sides take their chunks in ascending order, and that is why neither can wait for ever: the
// lowest unfinished chunk is the next for all who have a part in it. Each side holds only a few
// chunks' worth at a time, however large the transfer and however many the members.
#pragma once

#include "member_data.hpp"
#include "transfer.hpp"

#include <weft/report.h>

namespace weft::posix {

// The part of the file from one member's first byte to its last. Empty if it has none.
struct FileRange {
  std::int64_t low = 0, high = 0;
  bool empty() const { return low == high; }
};

// The same in all members.
struct Plan {
  std::int64_t chunk_size;
  std::span<const int> aggregators;
  std::vector<FileRange> ranges; // By rank.

  std::int64_t period() const { return std::ssize(aggregators); }
  std::int64_t chunk_at(std::int64_t offset) const { return offset / chunk_size; }
  std::int64_t end_of(std::int64_t chunk) const { return (chunk + 1) * chunk_size; }
  int aggregator_of(std::int64_t chunk) const { return aggregators[chunk % period()]; }

  // The first chunk with the same aggregator as `chunk` that could hold a byte of `rank` from
  // `offset` on. Negative if there is none.
  std::int64_t next_chunk_of_aggregator(std::int64_t chunk, int rank, std::int64_t offset) const {
    if (offset >= ranges[rank].high) return -1;
    const std::int64_t first = chunk_at(offset);
    const std::int64_t next = first + ((chunk - first) % period() + period()) % period();
    return next <= chunk_at(ranges[rank].high - 1) ? next : -1;
  }
};

struct Header {
  std::int64_t run_count, size; // Of the runs and data that follow; both 0 if none do.
  FileRange range;
  std::int64_t next_chunk;

  std::int64_t runs_bytes() const { return run_count * std::int64_t{sizeof(weft_runs)}; }
};

// What the two coroutines of one member share.
struct TwoPhase {
  weft_io_transfer &transfer;
  const MemberData &data;
  const Plan &plan;
  Team requests, replies;

  // A member has died, so what was to be received must not be used. Both sides then stop, and the
  // agreement that follows fails.
  bool is_poisoned() const { return weft_context_fate(requests.context()) != WEFT_OK; }

  // Makes `portion` this member's bytes in a chunk, none of which come before `first`.
  Header cut(Portion &portion, std::int64_t first, std::int64_t chunk) const;

  // A read has got only `size` bytes of the portion.
  void note_received(const Portion &portion, std::int64_t size) const {
    if (size < portion.size) transfer.moved = std::min(transfer.moved, portion.first + size);
  }
};

// Both leave `transfer.moved` alone, unless a read meets the end of the file.
Task contribute(const TwoPhase &call);
Task aggregate(const TwoPhase &call, BlockingCaller *caller);

// The call cannot fail cleanly, since messages are under way that nothing could take back.
[[noreturn]] inline void abandon_for_lack_of_memory() {
  weft_fatal("out of memory in a collective file access; lower the hint cb_buffer_size or the "
             "parameter io_posix_buffer_size");
}

} // namespace weft::posix
