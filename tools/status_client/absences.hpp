// Finds the ranks that hold up a collective by not being in it.
#pragma once

#include "framework/status/snapshot.hpp"

#include <string>
#include <vector>

namespace weft::status {

// A sentence for each rank that another has long waited for in a collective, and that is in none on
// that communicator. Ranks that are not among `ranks` are passed over.
std::vector<std::string> absences(std::span<const Snapshot> ranks);

} // namespace weft::status
