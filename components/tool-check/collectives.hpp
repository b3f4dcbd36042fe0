// Describes this rank's side of a collective, so that rank 0 can compare it with the others.
#pragma once

#include "pending_buffers.hpp"

#include <optional>

namespace weft::check {

Amount amount_of(const weft_data &data, EventLog &log);

struct CollectiveCall {
  // Empty if the call joins two groups or two jobs. Its position is not yet set.
  std::optional<Collective> event;
  BufferUses uses;
};

class CollectiveDescriber {
public:
  explicit CollectiveDescriber(EventLog &log) : log_(log) {}

  CollectiveCall describe(const weft_call &call, const weft_collective &collective);
  void forget(std::uint64_t context_id) { contexts_.erase(context_id); }

private:
  struct Context {
    bool spans_jobs;
    std::map<unsigned, std::uint64_t> calls; // By form.
  };

  EventLog &log_;
  std::unordered_map<std::uint64_t, Context> contexts_;
};

} // namespace weft::check
