// The parameter file that weft_tune leaves. These throw std::runtime_error.
#pragma once

#include "tools/weft_tune/comparison.hpp"

namespace weft::tune {

struct Findings {
  std::vector<Finding> made;
  std::size_t untried;
};

// Fails before the measuring, if the file could not be written after it.
void check_writable(const std::string &path, bool may_replace);

// The file appears whole or not at all. Settings that the job has from it stay.
void write_site_file(const std::string &path, const Findings &all, bool may_replace);

} // namespace weft::tune
