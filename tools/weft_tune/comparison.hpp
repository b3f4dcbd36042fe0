// Runs one experiment. A few screening rounds pick the best candidate, and fresh rounds then
// compare it with the present value, since the best of several noisy times is biased low.
#pragma once

#include "tools/weft_tune/experiments.hpp"

namespace weft::tune {

struct Finding {
  std::string parameter, traffic, tried;
  std::string winner; // Empty if the present value stays.
  double before_us, after_us;
  bool was_set;
};

// A collective, which takes about `seconds` and leaves the winner set.
Finding compare_candidates(const Experiment &experiment, double seconds);

} // namespace weft::tune
