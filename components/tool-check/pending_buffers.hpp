// The buffers that this rank has lent to MPI, and which it must leave alone until it has them back.
#pragma once

#include "event_log.hpp"
#include "footprint.hpp"
#include "interval_index.hpp"

#include <memory>
#include <unordered_map>

namespace weft::check {

struct BufferUse {
  Footprint memory;
  bool is_written;
};
using BufferUses = std::vector<BufferUse>;

// Those of a call's two sides, without any that is empty or has no peer.
BufferUses buffers_of(const weft_call &call);

class PendingBuffers {
public:
  using Id = std::uint64_t; // Zero is none.

  explicit PendingBuffers(EventLog &log) : log_(log) {}

  // Reports any that overlaps a pending buffer, if either of the two is written.
  void check(const BufferUses &uses, CallId call);
  Id add(BufferUses uses, CallId call);
  // Reports any that has changed though it is only read. Each does nothing the second time.
  void complete(Id id, CallId call);
  void forget(Id id);

private:
  struct Indexed {
    const Footprint *memory;
    CallId call;
  };
  struct Operation {
    BufferUses uses;
    CallId call;
    std::uint64_t checksum;
    std::vector<IntervalIndex<Indexed>::Entry> entries;
  };

  EventLog &log_;
  Id last_id_ = 0;
  std::unordered_map<Id, Operation> operations_;
  IntervalIndex<Indexed> read_, written_;
};

} // namespace weft::check
