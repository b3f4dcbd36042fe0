// What keeps a loop of waits or tests over a long array of requests from costing the square of the
// array's length: a call resumes where the last one stopped, or else completes many requests for
// each look through the array.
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
  std::size_t next = 0, end = 0; // The range in which MPI_Waitany has passed requests over.
};

// Only a few arrays have one at a time. It is valid until the next call.
Bookmark &bookmark_of(ConstRequestArray handles);

// Goes on making progress for as long as messages keep coming, or until `done()`. It waits for the
// next one about as long as a look through `length` requests takes. A lone message is no stream, so
// it waits only once two polls have been busy since progress::busy_rounds() was `first_round`.
void follow_stream(std::uint64_t first_round, std::size_t length,
                   const std::function<bool()> &done);

} // namespace weft::mpi
