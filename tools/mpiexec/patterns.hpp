// The patterns from which lines get their labels, and files their names. As in Hydra:
//
//   %r  the rank      %h  its host                %t  seconds since the start
//   %g  0, the job    %p  that host's number      %%  a percent sign
//
// Open MPI's forms need three more: %s for "stdout" or "stderr", %d for the date and time, and %R
// for the rank with leading zeros.
#pragma once

#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

// Returns the pattern, having checked it.
std::string parse_pattern(const std::string &pattern);

// The pattern that stands for just this text.
std::string literal_pattern(std::string_view text);

// Fills in all but the time, and returns a pattern.
std::string fill_in_rank(std::string_view pattern, const Placement &placement, int rank,
                         int stream);

// Fill in the rest, with the present time or with that of mpiexec's start.
std::string fill_in_time(std::string_view pattern);
std::string fill_in_start(std::string_view pattern);

} // namespace weft::mpiexec
