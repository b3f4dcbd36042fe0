// Listings that programs read. Scripts rely on their fields: never change one.
#pragma once

#include "tools/weft_info/listing.hpp"

namespace weft::info {

// The layout is in weft_info.1.
std::string as_json(const Listing &listing);

// A parameter file that sets each listed parameter to its value.
std::string as_yaml(const Listing &listing);

// One fact a line, in ompi_info's layout.
std::string as_parsable(const Listing &listing, const Filter &filter);

} // namespace weft::info
