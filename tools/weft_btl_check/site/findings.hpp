// What is wrong with a site, judged from the results of a trial.
#pragma once

#include "results.hpp"

namespace weft::btl_check::site {

// The paths between hosts that are much slower than the better ones of the same transport, the
// worst first.
std::vector<const Path *> slow_paths(const Results &results);

// A sentence for each problem, the gravest first. What all paths of a host share is said once.
Texts findings(const Results &results);

// "h1", or "rank 3 on h1" if the host has several.
std::string name_of(weft_peer rank, const Results &results);

} // namespace weft::btl_check::site
