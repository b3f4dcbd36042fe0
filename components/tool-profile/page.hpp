// report.html: the files of the folder page/, and the profile that their script draws.
#pragma once

#include <ostream>
#include <string_view>

namespace weft::profile {

void write_page(std::ostream &out, std::string_view profile_json);

} // namespace weft::profile
