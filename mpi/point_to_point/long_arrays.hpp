// Keeps a loop of waits or tests over a long array of requests from costing the square of its
// length. A call resumes where the last one stopped, or else completes many requests for each scan.
#pragma once

#include "mpi/point_to_point/api.hpp"

#include <functional>

namespace weft::mpi {

inline bool is_long(ConstRequestArray handles) { return handles.size() > 128; }

// Where the latest calls stopped in an array. The program may since have put anything there, so
// these only say where to look first, and may lie beyond the array's end.
struct Bookmark {
  const void *array = nullptr;
  std::size_t pending = 0;       // The request that kept MPI_Testall from succeeding.
  std::int64_t advanced_ns = 0;  // When `pending` last moved on.
  std::size_t next = 0, end = 0; // The range in which MPI_Waitany has passed requests over.
};

// Returns the array's bookmark, which is valid until the next call. Only the latest few arrays keep
// theirs.
Bookmark &bookmark_of(ConstRequestArray handles);

// Makes progress for as long as messages keep coming, or until `done()`. It waits for the next one
// about as long as a scan of `length` requests takes. A lone message promises no more, so it waits
// only once two polls have been busy since progress::busy_rounds() was `first_round`.
void poll_while_arriving(std::uint64_t first_round, std::size_t length,
                         const std::function<bool()> &done);

} // namespace weft::mpi
