// Files that people type, such as host files and rank files.
#pragma once

#include "tools/mpiexec/system.hpp"

#include <functional>

namespace weft::mpiexec {

// `place` is "PATH:LINE".
using LineVisitor = std::function<void(const std::string &line, const std::string &place)>;

// Visits each line that holds more than blanks. Any kind of line end and a byte order mark are
// dropped, and tabs and no-break spaces become blanks. An error of the visitor gets the line's
// place. `noun` is for messages, as in "host file".
void for_each_line(const std::string &path, std::string_view noun, const LineVisitor &visit);

// Drops all from the first word that begins with "#" or "//".
std::string without_comment(const std::string &line);

} // namespace weft::mpiexec
