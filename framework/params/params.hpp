// The process's parameters.
#pragma once

#include <string>

namespace weft::params {

// Reads every source and gives the framework's own Params, which carry their full names, their
// values. Does nothing the second time. Throws std::runtime_error naming file, line and cause.
void load();

// Warns of names that were set and that nothing has declared. After components have been loaded.
void warn_of_unknown_names();

// The unanimous parameters declared so far that differ from their defaults, as sorted lines of
// "name=value".
std::string unanimous_values();

} // namespace weft::params
