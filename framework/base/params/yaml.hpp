// Parameter files. This is the only user of yaml-cpp.
#pragma once

#include "framework/base/params/sources.hpp"

namespace weft::params {

// The file's settings, with nested keys joined by '_'. Throws std::runtime_error naming file, line
// and cause, in bounded time and memory whatever the file holds.
std::vector<Setting> read_yaml_file(const std::string &path);

// The text as a string that is valid in both YAML and JSON.
[[gnu::visibility("default")]] std::string quote(const std::string &text);

} // namespace weft::params
