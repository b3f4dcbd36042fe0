// Loads a component's file. This is the only user of Boost.DLL.
#pragma once

#include <weft/component.h>

#include <string>

namespace weft::loader {

// What the file exports, with the members that an older struct lacks as zero. The file stays loaded
// until the process ends. Throws std::runtime_error with the cause.
weft_component load_library(const std::string &path);

} // namespace weft::loader
