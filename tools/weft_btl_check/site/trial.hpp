// weft_btl_check --site: tries the path between each pair of ranks, and reports what is wrong.
#pragma once

#include <chrono>
#include <string>

namespace weft::btl_check::site {

// Call it before weft_start().
void prepare_trial();

// All ranks call it. If anything is wrong, it ends the job once the report is written.
void run_trial(const std::string &report_file, std::chrono::seconds timeout);

} // namespace weft::btl_check::site
