// Where Weft's files are. All is found from the library's own place, so an installation can move.
#pragma once

#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace weft::installation {

std::string prefix();
std::string library_folder();
std::string site_parameter_file();
std::string user_parameter_file(); // Empty if there is no home folder.

// The path with a leading "~/" replaced by the home folder; empty if it needs one and there is
// none.
std::string expand_home(std::string_view path);

} // namespace weft::installation
#pragma GCC visibility pop
