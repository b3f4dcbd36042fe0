// Stands between Weft and the component under test, and fails the check at a promise of
// <weft/coll.h> that a program could not see broken, or only as a hang.
#pragma once

#include <cstdint>
#include <string>

namespace weft::coll_check::spy {

// Call it after MPI_Init and before any collective. Throws std::runtime_error if no such component
// is in use.
void install(const std::string &component);

// How many calls the component has been offered on this rank, and how many it has taken.
struct Tally {
  std::int64_t offered = 0, taken = 0;
};
Tally tally();

// The calls that make a communicator are watched, but must not pass for those of a check.
void set_counting(bool counts);

} // namespace weft::coll_check::spy
