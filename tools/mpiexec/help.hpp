// The table of flags as text.
#pragma once

#include <string>

namespace weft::mpiexec {

// For --help. If the topic names a flag, all about that flag; otherwise a line for each.
std::string usage(const std::string &topic);

// The section OPTIONS of mpiexec.1.
std::string manual_of_flags();

} // namespace weft::mpiexec
