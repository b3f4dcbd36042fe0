// The part of the agenda that only sleeping needs.
#pragma once

namespace weft::progress {

void arm_pollers();
void disarm_pollers();

} // namespace weft::progress
