// The operations on pollers that only a thread about to sleep needs.
#pragma once

namespace weft::progress {

void arm_pollers();
void disarm_pollers();
bool pollers_are_armed();

} // namespace weft::progress
