// Listings for a terminal of 80 columns.
#pragma once

#include "tools/weft_info/listing.hpp"

namespace weft::info {

std::string as_text(const Listing &listing, const Filter &filter);

} // namespace weft::info
