// What the checker must know of a procedure beyond its arguments, all of which its name tells.
#pragma once

#include "events.hpp"

#include <optional>

namespace weft::check {

struct Procedure {
  // What it does to the requests that it is given, besides completing them.
  enum class OnRequests { nothing, starts, cancels, frees } on_requests{};
  bool keeps_requests = false; // It only asks, so a complete request must be completed again.
  bool is_persistent = false;
  bool is_buffered = false;    // A send that never waits for its receive.
  bool is_synchronous = false; // A send that always does.
  bool waits = false;          // It returns only when all its operations are complete.
  bool probes = false;
  bool is_nonblocking_probe = false; // What it finds depends on timing.
  bool is_on_partition = false; // It marks a partition as ready, or asks whether one has arrived.
  bool is_of_file = false;
  bool replaces = false; // It sends from the buffer that it receives into.
  bool shares_memory = false;
  bool returns_borrowed_object = false; // The program need not free what it returns.

  std::optional<AccessKind> access;
  enum class Sync { none, fence, start, lock, unlock, flush } sync{};
  bool syncs_all_targets = false;
};

// The name must be static.
const Procedure &procedure_named(const char *name);

} // namespace weft::check
