// Stands between Weft and the component under test, and fails the check at a promise of
// <weft/coll.h> that a program could not see broken, or only as a hang.
#pragma once

#include <cstdint>
#include <string>

namespace weft::coll_check::spy {

// Puts the component on top of the stack, behind the spy. Call it after MPI_Init and before any
// collective. Throws std::runtime_error if no such component is in use.
void install(const std::string &component);

// How many calls the component has been offered on this rank, and how many it has taken.
struct Tally {
  std::int64_t offered = 0, taken = 0;
};
Tally tally();

// The calls that make a communicator are watched, but must not pass for those of a check.
void set_counting(bool counts);

// A communicator's team is a whole context, but another component may make a team of a part, whose
// ranks differ from its context's. Between these two calls, the first team that is joined lends its
// context to such a part, with its ranks in reverse. The calls of all other teams go to that part.
void borrow_next_context();
void return_context();

} // namespace weft::coll_check::spy
