// The results of a trial, as text.
#pragma once

#include "results.hpp"

namespace weft::btl_check::site {

// The speeds of each transport, and the first findings: what fits on a terminal.
std::string summary(const Results &results, const Texts &findings);
// Everything: what fits a bug report.
std::string full_report(const Results &results, const Texts &findings);

} // namespace weft::btl_check::site
