// The shared libraries that this process has loaded, and a quick way to notice a new one.
//
// The dynamic loader keeps a list, to whose end it adds. Weft keeps an empty library of its own,
// the marker, at that end. So something has been loaded exactly if the marker has a successor, and
// asking takes one load. Asking the loader itself would take a third of a short message's latency.
#pragma once

#include <string_view>

namespace weft::loader::loaded_libraries {

// Whether a library is loaded whose file name begins like this.
bool include(std::string_view name);

// Returns whether anything has been loaded since the last call. If so, moves the marker to the end.
bool have_grown();

// A word that is null for as long as have_grown() would say no. Valid until its next call.
const void *const *growth_signal();

} // namespace weft::loader::loaded_libraries
