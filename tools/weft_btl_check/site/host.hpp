// The settings of this host that matter to a transport.
#pragma once

#include "results.hpp"

namespace weft::btl_check::site {

Host inspect_host();

} // namespace weft::btl_check::site
